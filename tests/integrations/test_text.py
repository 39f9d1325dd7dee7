"""Language models: prompts, replies, rewards and the log."""

import re

import numpy as np
import pytest

import mancala_env as me
from mancala_env.integrations import text
from mancala_env.support.cache import digest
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
        r"\boxed{}",
    ):
        assert line in words
    owns_eight = me.Position([4] * 12, (0, 0), 1, owned=4)
    assert "Legal moves: a, b, c, d, e, f, g, h." in text.prompt("lam_waladach", owns_eight)


def test_the_words_change_only_with_their_version():
    games = map(me.load_game, ("french_wari", "lam_waladach", "kalah"))
    words = digest(text.prompt(game, game.initial()).encode() for game in games)
    assert (text.PROMPT_VERSION, words) == (2, "452429ab7296b5b4")


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (r"\boxed{c}", "c"),
        (r"So the answer is $\boxed{\text{B}}$.", "b"),
        (r"\[ \boxed{ \mathbf{d} } \]", "d"),
        ("<answer>b</answer>", "b"),
        (r"<answer>\boxed{b}</answer>", "b"),
        (r"\boxed{\text{C: sow four counters}}", "c"),
        (r"I play d. \boxed{c) 4 counters}", "c"),
        (r"\boxed{e (8 counters)}", "e"),
        (r"\boxed{c} The second-best move is d", "c"),
        ("\\boxed{c}\nd", "c"),
        (r"\boxed{a}. Wait, that loses. \boxed{c}", "c"),
        ("A", "a"),
        ("Let me think about a move.\n\n**c**", "c"),
        ("**Answer:** a.\n", "a"),
        (r"<think>Surely \boxed{a}? No.</think>b", "b"),
        (r"\boxed{c}<think>Or \boxed{a}?</think>", "c"),
        (r"\boxed{a} is my first idea.</think>\boxed{d}", "d"),
        (r"[THINK]\boxed{a}[/THINK]Answer: d", "d"),
        (
            "<|channel|>analysis<|message|>\\boxed{b} loses.<|end|>"
            "<|start|>assistant<|channel|>final<|message|>c<|return|>",
            "c",
        ),
        ("<|channel|>final<|message|>c<|return|>", "c"),
        (r"analysisTry \boxed{b}.assistantfinalAnswer: c", "c"),
        (r"Analysis: all is lost. \boxed{c}", "c"),
        (None, None),
        ("", None),
        ("I play b.", None),
        ("The best move is (b).", None),
        ("Move: e", None),
        ("b\nis a hard move", None),
        (text.prompt(WARI, WITHOUT_F), None),
        (r"<think>It must be \boxed{b}, unless", None),
        (r"\boxed{c} [THINK]It must be \boxed{b}, unless", None),
        (r"<|channel|>analysis<|message|>Try \boxed{b}. Then", None),
        (r"analysisTry \boxed{b}. Then", None),
        (r"<think>\boxed{b}</think> I cannot decide.", None),
        (r"\boxed{c}. No: \boxed{d", None),
        (r"\boxed{a, b}", None),
        (r"\boxed{a or b}", None),
        (r"\boxed{a) or b)}", None),
        (r"\boxed{a-c}", None),
        (r"\boxed{a good move is c}", None),
        (r"\boxed{2}", None),
        (r"\boxed{f}", None),
        (r"\boxed{b} No, \boxed{k}", None),
    ],
)
def test_replies_are_read_as_models_write_them(reply, letter):
    assert text.parse(WARI, WITHOUT_F, reply) == (letter and "abcdef".index(letter))


@pytest.mark.slow
def test_the_reward_is_the_solvers_verdict(game):
    one_round, states, margins = solved(game.name)
    late = np.flatnonzero(states[:, :12].sum(axis=1) <= 20)[:40]
    for position, values in zip(one_round.to_positions(states[late]), margins[late], strict=True):
        expected = np.where(values > -np.inf, np.sign(values) == np.sign(values.max()), -1)
        replies = [rf"\boxed{{{letter}}}" for letter in "abcdefghijkl"[: len(values)]]
        assert [text.reward(game.name, position, reply) for reply in replies] == expected.tolist()
    assert text.reward(game, position, "I resign.") == -1


@pytest.mark.slow
def test_perfect_moves_grade_100_and_a_crash_costs_no_reply(lam, tmp_path):
    perfect, asked, log = me.make_agent("perfect", lam, seed=0), [], tmp_path / "replies.jsonl"

    def ask(prompts):
        if len(asked) >= allowed:
            raise ConnectionError("rate limit")
        asked.extend(prompts)
        moves = perfect.act_batch([position_in(prompt) for prompt in prompts])
        return [f"What a board! I play a.\nAnswer: {'abcdef'[move]}" for move in moves]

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
    with pytest.raises(me.FileError, match="name is 'oracle', not 'other'"):
        text.as_agent(ask, lam, "other", log)


def test_a_reply_with_no_legal_move_loses_the_opening(lam):
    result = me.grade(text.as_agent(lambda prompts: ["Hmm."] * len(prompts), lam), lam, limit=30)
    assert (result.grade, result.illegal) == (0, 30)


@pytest.mark.parametrize("answer", ["a", [], ["a", "b"], [3], None, {"a": "b"}, {"a"}])
def test_ask_must_give_a_string_for_each_prompt(answer):
    with pytest.raises(me.InvalidArgumentError, match="a string or None for each of its 1 prompts"):
        text.as_agent(lambda _: answer, WARI).act(WITHOUT_F)


@pytest.mark.parametrize("contents", ["my notes", '{"kind": "other"}\n', "[1]\n"])
def test_another_file_is_never_taken_for_a_log(tmp_path, contents):
    (file := tmp_path / "notes").write_text(contents)
    with pytest.raises(me.FileError, match="notes"):
        text.as_agent(print, WARI, "mine", file)
    assert file.read_text() == contents


@pytest.mark.parametrize("nothing", [None, "", " \n"])
def test_an_empty_reply_is_no_move_and_only_it_is_asked_again(tmp_path, nothing):
    positions, asked = [WARI.initial(), WITHOUT_F], []

    def ask(prompts):
        asked.append(len(prompts))
        return [nothing, "b"] if len(asked) == 1 else ["c"]

    moves = [text.as_agent(ask, WARI, "mine", tmp_path / "log").act_batch(positions) for _ in "12"]
    assert (np.array(moves).tolist(), asked) == ([[-1, 1], [2, 1]], [2, 1])


def test_a_log_needs_a_name(tmp_path):
    with pytest.raises(me.InvalidArgumentError, match="needs a name"):
        text.as_agent(lambda prompts: prompts, WARI, log=tmp_path / "log")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_spoils_no_log_and_costs_no_reply(tmp_path, monkeypatch):
    log = tmp_path / "log"
    agent = text.as_agent(lambda prompts: ["b"] * len(prompts), WARI, "mine", log)

    def half_written(_):
        log.write_text(log.read_text()[:-9])
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr("os.fsync", half_written)
        with pytest.raises(me.FileError, match="No space left"):
            agent.act(WARI.initial())
    agent.act(WITHOUT_F)
    again = text.as_agent(pytest.fail, WARI, "mine", log)
    assert again.act_batch([WARI.initial(), WITHOUT_F]).tolist() == [1, 1]
