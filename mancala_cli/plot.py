"""`mancala plot`: the picture, and in words what its labels leave out."""

from collections.abc import Sequence

from mancala_cli import tables
from mancala_env.checks import one_of
from mancala_env.render.curves import COSTS, draw
from mancala_env.render.figures import prepare_picture, save_figure
from mancala_env.rules.game import describe
from mancala_training.plot import by_game, caveat, differing, lines_of, panels_of, read_runs


def plot_runs(folders: Sequence[str], out: str, x: str, measure: str | None) -> None:
    """Draw the runs, and list each line's runs and all the settings that set it apart."""
    x, runs = one_of("x axis", x, COSTS), read_runs(folders)
    note, path = caveat(runs, x), prepare_picture(out)
    save_figure(draw(panels_of(runs, measure), x, note), path)
    for game, own in by_game(runs).items():
        tables.say(game if isinstance(game, str) else describe(game))
        for label, group in lines_of(own).items():
            names = " ".join(run.name for run in group)
            tables.say(f"  {names}" if label == names else f"  {label}: {names}")
            settings = group[0].settings
            keys = differing([run.settings for run in own if run.trial == group[0].trial])
            pairs = (f"{key}={settings[key]}" for key in keys if key in settings)
            if more := [pair for pair in pairs if pair not in label.split(", ")]:
                tables.say(f"    also {', '.join(more)}")
    if note:
        tables.say(note)
    tables.note(f"Wrote {path}")
