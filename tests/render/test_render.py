"""Text, pictures and animations."""

import copy
import dataclasses
import sys
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pygame
import pytest
from PIL import Image

import mancala_env as me
from mancala_env.drawing import palette, text
from mancala_env.drawing.scene import Scene, Words
from mancala_env.render import animation, picture
from support import VARIANTS, drawings, random_game, read_lines


def told(tag):
    line = next(line for line in read_lines("moves.jsonl") if tag in line["tags"])
    game = me.load_game(line["game"], **line["options"])
    return text.narrate(game.trace(me.Position(**line["before"]), line["action"]))


def test_the_text_board_shows_owners_and_actions():
    position = me.Position((0, 1, 2, 0, 20, 0, 0, 0, 0, 0, 0, 1), (14, 10), 1, 3, owned=4, round=2)
    assert text.draw_board(me.load_game("lam_waladach"), position).splitlines() == [
        "Lam Waladach, round 2 of 100",
        "   l:5    k     j     i     h     g",
        "  ( 1 ) ( . ) ( . ) ( . ) ( . ) ( . )   ( ) Player 1: 10 captured",
        "  ( . ) ( 1 ) [ 2 ] [ . ] [20 ] [ . ]   [ ] Player 0: 14 captured",
        "    a    b:7    c     d     e     f",
        "Player 1 to move (quiet moves: 3 of 200)",
    ]


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("extra_move", "Extra move"),
        ("pass", "Pass:"),
        ("stall", "Stall:"),
        ("endless_sowing", "992 more laps"),
        ("new_round_3_left_over", "change hands"),
    ],
)
def test_narration_tells_each_event_briefly(tag, words):
    lines = told(tag)
    assert any(words in line for line in lines)
    assert len(lines) < 25


@pytest.mark.parametrize(
    "change",
    [
        {"holes": [4] * 10 + [3, 5]},
        {"captured": (1, 0)},
        {"mover": 1},
        {"holes_of_player0": range(7)},
    ],
)
def test_each_fact_shows_in_a_grey_picture(wari, change):
    scene = Scene.of(wari, wari.initial())
    before, after = (
        picture.pixels(picture.paint(s)).mean(axis=2)
        for s in (scene, dataclasses.replace(scene, **change))
    )
    assert (np.abs(before - after) > 40).sum() > 100


def test_rgb_arrays_need_no_screen(game, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    aec = me.make(game, render_mode="rgb_array")
    gym = gymnasium.make(
        f"mancala/{game.title.replace(' ', '')}-v0", render_mode="rgb_array", seat="first"
    )
    aec.reset()
    gym.reset()
    assert (aec.render().shape, aec.render().dtype) == ((480, 768, 3), np.uint8)
    np.testing.assert_array_equal(aec.render(), gym.render())


def test_a_window_opens_closes_and_is_left_out_of_copies(wari, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    opened, window = [], pygame.Window
    monkeypatch.setattr(pygame, "Window", lambda *how: opened.append(window(*how)) or opened[-1])
    env, drawn = (me.make(wari, render_mode=mode) for mode in ("human", "rgb_array"))
    for each in (env, drawn):
        each.reset()
        each.step(2)
    (on_screen,) = opened
    shown = pygame.surfarray.array3d(on_screen.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, drawn.render())
    assert copy.deepcopy(env).position == drawn.position
    env.close()
    with pytest.raises(pygame.error):
        on_screen.get_surface()


def test_plain_pygame_draws_in_its_one_display(wari, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.delattr(pygame, "Window")
    monkeypatch.setattr("mancala_env.render.view.FRAMES_PER_SECOND", 0)
    other, env, drawn = (me.make(wari, render_mode=m) for m in ("human", "human", "rgb_array"))
    for each in (other, env, drawn):
        each.reset()
    other.close()
    for each in (env, drawn):
        each.step(2)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, drawn.render())
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=None))
    env.render()
    assert pygame.display.get_surface() is None


def test_a_missing_library_gets_its_install_line(wari, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    env = me.make(wari, render_mode="rgb_array")
    env.reset()
    with pytest.raises(me.MissingDependencyError, match=r"pip install 'mancala-env\[viz\]'"):
        env.render()


def test_a_long_game_is_animated_in_less_detail(wari, tmp_path, monkeypatch):
    positions, actions = random_game(wari, 0)
    traces = list(map(wari.trace, positions, actions[:1]))
    frames = []
    for limit in (1500, 2):
        monkeypatch.setattr(animation, "MAX_FRAMES", limit)
        assert (
            animation.write_gif(tmp_path / "a.gif", wari, positions[0], traces, text.PLAYERS) == 1
        )
        with Image.open(tmp_path / "a.gif") as gif:
            frames.append(gif.n_frames)
    assert frames[0] > sum(lap.counters for lap in traces[0].laps)
    assert frames[1] == 2


@pytest.mark.parametrize("game", [*VARIANTS[:2], me.load_game("kalah")], ids=repr)
def test_a_gif_names_each_move_and_every_hole(game):
    positions, actions = random_game(game, 0)
    trace = game.trace(positions[2], actions[2])
    scenes = [scene for scene, _ in animation.move_frames(game, trace, 3, text.PLAYERS, "counters")]
    for scene in scenes:
        words = [shape.text for shape in scene.shapes() if isinstance(shape, Words)]
        assert f"move 3, {text.name_move(trace.before, trace.action)}" in words[-2]
        assert set(text.LETTERS[: len(scene.holes)]) <= set(words)
    assert (scenes[-1].holes, scenes[-1].captured) == (trace.after.holes, trace.after.captured)


def test_a_position_shows_as_a_board_in_a_notebook():
    position = me.Position((7, 0, 1, 2, 0, 0), (5, 3), 1)
    drawing = ElementTree.fromstring(position._repr_svg_())
    words = list(drawing.itertext())
    assert words[:12] == list("a7b0c1d2e0f0")
    assert "Player 1 to move" in words
    assert sum(shape.get("fill") == palette.SEED for shape in drawing.findall(".//{*}rect")) == 10
    assert drawings(position._repr_html_()) == [position._repr_svg_()]
