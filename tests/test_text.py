"""Language models: prompts, replies, rewards and the log."""

import re

import numpy as np
import pytest

import mancala_env as me
from mancala_env.cache import digest
from mancala_env.integrations import text
from support import solved

WARI = me.load_game("french_wari")
WITHOUT_F = me.Position((4, 4, 4, 4, 8, 0, 4, 4, 4, 4, 4, 4), (0, 0), 0)


def position_in(prompt):
    """The mover's view of one round, from the words alone."""
    holes = [int(count) for count in re.findall(r"\b[a-n]=(\d+)", prompt)]
    own, other, quiet = re.search(
        r"(?s)captured (\d+) and .*? (\d+),.*capture: (\d+)", prompt
    ).groups()
    return me.Position(holes, (int(own), int(other)), 0, int(quiet))


def test_a_prompt_is_from_the_movers_seat():
    position = me.Position((1, 2, 3, 0, 0, 5), (1, 0), 1, quiet=7)
    words = text.prompt(me.load_game("kalah", holes_per_row=3, counters_per_hole=2), position)
    for line in (
        "a -> b -> c -> your store -> d -> e -> f -> a.",
        "a faces f, b faces e, c faces d.",
        "your holes: a=0, b=0, c=5.",
        "opponent's holes: d=1, e=2, f=3.",
        "captured 0 and your opponent 1, of 12",
        "empty_capture=false",
        "Legal moves: c.",
        r"\boxed{a}",
    ):
        assert line in words
    owns_eight = me.Position([4] * 12, (0, 0), 1, owned=4)
    assert "Legal moves: a, b, c, d, e, f, g, h." in text.prompt("lam_waladach", owns_eight)


def test_the_words_change_only_with_their_version():
    games = map(me.load_game, ("french_wari", "lam_waladach", "kalah"))
    words = digest(text.prompt(game, game.initial()).encode() for game in games)
    assert (text.PROMPT_VERSION, words) == (1, "d566fa3bb63a244f")


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (r"\boxed{c}", "c"),
        (r"So the answer is $\boxed{\text{B}}$.", "b"),
        (r"\[ \boxed{ \mathbf{d} } \]", "d"),
        (r"\boxed{Hole E}", "e"),
        ("<answer>b</answer>", "b"),
        ("A", "a"),
        ("Let me think about a move.\n\n**c**", "c"),
        ("**Answer:** a", "a"),
        ("Final answer:\n\n`D`", "d"),
        ("Move: e", "e"),
        ("This is a close game. My move is hole a, which captures.", "a"),
        ("After some thought, I'll play **a** this turn.", "a"),
        ("I choose a because it is a capture.", "a"),
        ("The best move is (b).", "b"),
        ("I will sow from hole C.", "c"),
        (r"<think>Surely \boxed{a}? No.</think> I play b.", "b"),
        (r"\boxed{a} is my first idea.</think>\boxed{d}", "d"),
        (r"\boxed{a}. Wait, that loses. \boxed{c}", "c"),
        (r"\boxed{a}. On second thoughts, I'll go with e.", "e"),
        (r"I play b. No: the answer is \boxed{d}", "d"),
        (r"\boxed{c}. If I play b, they capture. Next turn I will play d.", "c"),
        (r"\boxed{c}, since the opponent's best move is b.", "c"),
        ("", None),
        ("This is a hard position.", None),
        ("A good move would capture.", None),
        ("I play a strong move.", None),
        ("The answer is a bit unclear.", None),
        ("I will not play b.", None),
        ("I play b or c.", None),
        ("Should I play b?", None),
        ("Legal moves: a, b, c, d, e.", None),
        (r"<think>It must be \boxed{b}, unless", None),
        (r"<think>\boxed{b}</think> I cannot decide.", None),
        (r"\boxed{a, b}", None),
        (r"\boxed{2}", None),
        (r"\boxed{f}", None),
        (r"\boxed{b} No, \boxed{k}", None),
    ],
)
def test_replies_are_read_as_models_write_them(reply, letter):
    assert text.parse(WARI, WITHOUT_F, reply) == (letter and "abcdef".index(letter))


def test_the_reward_is_the_solvers_verdict(game):
    one_round, states, margins = solved(game.name)
    late = np.flatnonzero(states[:, :12].sum(axis=1) <= 20)[:40]
    for position, values in zip(one_round.to_positions(states[late]), margins[late], strict=True):
        expected = np.where(values > -np.inf, np.sign(values) == np.sign(values.max()), -1)
        replies = [rf"\boxed{{{letter}}}" for letter in "abcdefghijkl"[: len(values)]]
        assert [text.reward(game.name, position, reply) for reply in replies] == expected.tolist()
    assert text.reward(game, position, "I resign.") == -1


def test_perfect_moves_in_prose_grade_100_and_a_crash_costs_no_reply(lam, tmp_path):
    perfect, asked, log = me.make_agent("perfect", lam, seed=0), [], tmp_path / "replies.jsonl"

    def ask(prompts):
        if len(asked) >= allowed:
            raise ConnectionError("rate limit")
        asked.extend(prompts)
        moves = perfect.act_batch([position_in(prompt) for prompt in prompts])
        return [f"What a board! I play {'abcdef'[move]}, as it is a good move." for move in moves]

    def grade():
        agent = text.as_agent(ask, "lam_waladach", "oracle", log, batch_size=8)
        return me.grade(agent, "lam_waladach", limit=30)

    allowed = 12
    with pytest.raises(ConnectionError):
        grade()
    log.write_text(log.read_text() + '{"prompt": "cut of', encoding="utf-16")
    allowed = np.inf
    assert (grade().grade, grade().agent) == (100, "oracle")
    assert len(set(asked)) == len(asked) == len(log.read_text().splitlines()) - 1
    with pytest.raises(me.FileError, match="name 'oracle', not 'other'"):
        text.as_agent(ask, lam, "other", log)


def test_a_reply_with_no_legal_move_loses_the_opening(lam):
    result = me.grade(text.as_agent(lambda prompts: ["Hmm."] * len(prompts), lam), lam, limit=30)
    assert (result.grade, result.illegal) == (0, 30)


@pytest.mark.parametrize("answer", ["a", [], ["a", "b"], [None], None])
def test_ask_must_give_a_string_for_each_prompt(answer):
    with pytest.raises(me.InvalidArgumentError, match="a string for each of its 1 prompts"):
        text.as_agent(lambda _: answer, WARI).act(WITHOUT_F)


@pytest.mark.parametrize("contents", ["my notes", '{"kind": "other"}\n', "[1]\n"])
def test_another_file_is_never_taken_for_a_log(tmp_path, contents):
    (file := tmp_path / "notes").write_text(contents)
    with pytest.raises(me.FileError, match="notes"):
        text.as_agent(print, WARI, log=file)
    assert file.read_text() == contents
