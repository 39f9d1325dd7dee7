"""Data and helpers that several test files share."""

import base64
import functools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import torch
from hypothesis import strategies as st

import mancala_env as me
from mancala_env.agents.learned import LearnedAgent
from mancala_env.networks.checkpoint import Checkpoint
from mancala_env.networks.design import Design

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

TINY_RUN = {
    "game": "french_wari",
    "steps": 320,
    "device": "cpu",
    "network": {"width": 8, "blocks": 1, "pattern_width": 1, "lookahead": 0},
    "self_play": {"games": 16},
    "learner": {"batch_size": 48, "buffer_size": 300},
    "report": {"times": 10, "games": 2, "openings": 0},
}

VARIANTS = [
    me.load_game("french_wari"),
    me.load_game("lam_waladach", max_rounds=1),
    me.load_game("lam_waladach", max_rounds=3, opening="first_round"),
    me.load_game("lam_waladach", max_rounds=2, opening="never"),
    me.load_game("lam_waladach"),
]

# Hole a captures and earns the move at c, which takes the last eight. If values changed sign with
# depth, that second move would count for the opponent.
EXTRA_MOVE_WINS = me.Position((1, 3, 1, 3, 0, 0, 0, 0, 0, 2, 1, 1), (16, 20), 0)

variants = st.sampled_from(VARIANTS)
seeds = st.integers(0, 2**32)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def drawings(html):
    """The SVG of each image in a notebook's output."""
    found = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]*)"', html)
    return [base64.b64decode(text).decode() for text in found]


def read_lines(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


@functools.cache
def solved(name):
    """The reference positions of a game: its single round, states [N, 18] and margins [N, A]."""
    game, lines = me.load_game(name).single_round(), read_lines(f"{name}_solved.jsonl")
    margins = [
        [line["margins"].get(str(action), -np.inf) for action in range(game.num_actions)]
        for line in lines
    ]
    states = game.to_states(me.Position(**line["position"]) for line in lines)
    return game, states, np.array(margins)


def share_kept(agent, name):
    """The share of the reference positions in which `agent` keeps the outcome."""
    _, states, margins = solved(name)
    played = margins[np.arange(len(states)), agent.choose(states, np.random.default_rng(0))]
    return np.mean(np.sign(played) == np.sign(margins.max(axis=1)))


def ignorant(game, simulations, algorithm="minimax"):
    """An agent whose network calls everything even, so that only its search can know anything."""
    shape = {"width": 4, "blocks": 0, "pattern_width": 0}
    design = Design(shape, algorithm, "preview", settings={"prior_weight": 1.0})
    if algorithm == "minimax":
        design = Design(shape, settings={"stall_chance": 0.0, "breadth": 1.0})
    network = design.build(game)
    for parameter in network.parameters():
        torch.nn.init.zeros_(parameter)
    return LearnedAgent(game, Checkpoint(game, design, network), simulations=simulations)


def random_game(game, seed):
    """The positions of a random game, and the actions between them."""
    rng, positions, actions = np.random.default_rng(seed), [game.initial()], []
    while legal := game.legal_actions(positions[-1]):
        actions.append(int(rng.choice(legal)))
        positions.append(game.play(positions[-1], actions[-1]))
    return positions, actions


def legal_samples(masks, rng):
    """A random legal action for each row of `masks`; 0 where there is none."""
    return np.argmax(masks * (1 + rng.random(masks.shape)), axis=-1)


def minimax(game, position, depth=np.inf):
    """Each move's margin by plain minimax, straight from the public rules."""

    @functools.cache
    def margins(position, depth):
        mover, values = position.player, {}
        for action in game.legal_actions(position):
            after = game.play(position, action)
            if depth == 1 or game.is_over(after):
                values[action] = after.captured[mover] - after.captured[1 - mover]
            else:
                best = max(margins(after, depth - 1).values())
                values[action] = best if after.player == mover else -best
        return values

    return margins(position, depth)


@st.composite
def small_positions(draw, game, counters, quiet):
    """Unfinished positions of `game` that need not be reachable."""
    owned = draw(st.integers(1, 11)) if game.name == "lam_waladach" else 6
    player, on_board = draw(st.integers(0, 1)), draw(counters)
    own = me.Position([4] * 12, (0, 0), 0, owned=owned).holes_of(player)
    places = [draw(st.sampled_from(own))] + [draw(st.integers(0, 11)) for _ in range(on_board - 1)]
    first = draw(st.integers(0, 48 - on_board))
    holes = np.bincount(places, minlength=12)
    return me.Position(holes, (first, 48 - on_board - first), player, draw(quiet), owned)


def first_legal(game):
    """An agent that plays from the observation alone."""
    return me.as_agent(lambda seen, masks: masks.argmax(1), game, batched=True)


class Planner(me.Agent):
    """An agent that tries its move through its own game before it makes it."""

    def choose(self, states, rng):
        actions = self.game.observe(states)[1].argmax(1)
        self.game.play_batch(states, actions)
        return actions


SMALL = me.load_game("french_wari", holes_per_row=4, counters_per_hole=2)


def sampling(policy, game, **options):
    return me.as_agent(policy, game, returns="probabilities", **{"batched": True} | options)


def boards(game, states):
    """Each board as both seats see it."""
    holes = states[:, : 2 * game.holes_per_row]
    return [frozenset({tuple(row), tuple(np.roll(row, game.holes_per_row))}) for row in holes]
