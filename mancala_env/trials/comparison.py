"""`compare`: from folders of results to the tables of a paper."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from mancala_env.answers.book import BOOKS
from mancala_env.answers.sets import SPLITS
from mancala_env.evaluation.difference import Difference
from mancala_env.migrations import COMPARISON
from mancala_env.render import page
from mancala_env.render.figures import embedded, matplotlib, prepare_picture, save_figure
from mancala_env.render.layout import LaidOut, Layout, as_csv, as_latex, as_markdown
from mancala_env.rules.game import GameLike, as_game
from mancala_env.rules.registry import imported
from mancala_env.support.arrays import Doubles
from mancala_env.support.checks import brief, instance, normal_name, one_of, unknown_name
from mancala_env.support.errors import FileError, InvalidArgumentError
from mancala_env.support.files import FileKind, PathLike, as_path, prepare_file, write_atomically
from mancala_env.trials.methods import Method
from mancala_env.trials.overview import Mean, Overview
from mancala_env.trials.plots import draw_standings
from mancala_env.trials.pooling import by_board, pooled
from mancala_env.trials.result import BASELINE, SHIPPED, Board
from mancala_env.trials.runs import Places, Run, find_runs
from mancala_env.trials.standings import Standings

TABLES, PLOTS, REPORTS = (".csv", ".md", ".tex"), (".png", ".pdf", ".svg"), (".html",)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(LaidOut):
    """What `compare` found.

    Attributes:
        games: The standings of each game or board.
        unfinished: A sentence for each method on a board where no run has finished.
    """

    games: tuple[Standings, ...]
    unfinished: tuple[str, ...]

    @functools.cached_property
    def overview(self) -> Overview | None:
        """The one table over all the tasks, if there are several."""
        return Overview(self.games) if len(self.games) > 1 else None

    @property
    def grades(self) -> dict[str, Any]:
        """Each method under its name, the highest first. With several tasks, its mean over them."""
        return dict((self.overview or self.games[0]).grades)

    def difference(self, method: str, other: str) -> Difference:
        """The grade of `method` less that of `other`."""
        grades = self.grades
        for name in (method, other):
            if instance("A method's name", name, str) not in grades:
                cause = self.overview and self.overview.lacking(name)
                shipped = " Shipped rows stand only beside results that met their track."
                unknown = unknown_name("method", name, grades) + shipped * name.startswith(BASELINE)
                raise InvalidArgumentError(cause or unknown)
        return cast(Difference, grades[method].less(grades[other]))

    def scores(self) -> dict[str, Doubles]:
        """The grades [seeds, tasks] of each method that has every task, as rliable takes them."""
        scores = {}
        for name in self.grades:
            tasks = [
                [100 * own.held.mean() for own in task.grades[name].marks] for task in self.games
            ]
            if len(counts := sorted(set(map(len, tasks)))) > 1:
                raise InvalidArgumentError(
                    f"{name} has {counts[0]} seeds on one task and {counts[-1]} on another, so its "
                    "scores make no array. Run the seeds that it lacks."
                )
            scores[name] = np.transpose(tasks)
        return scores

    def layout(self) -> Layout:
        """The table over all the tasks, and then each one's."""
        return [part for section in self._sections() for part in (*section, "")]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        games = [standings.to_dict() for standings in self.games]
        return {
            **COMPARISON.header,
            "mean": self.overview and self.overview.to_dict(),
            "games": games,
            "unfinished": self.unfinished,
        }

    def plot(self) -> Any:
        """A matplotlib figure of each method's interval and learning curve."""
        return draw_standings(self.games, self.overview)

    def save(self, path: PathLike) -> None:
        """Write what the suffix of `path` asks for.

        A table is .csv, .md or .tex, a plot .png, .pdf or .svg, a report .html, and data .json.
        """
        path = prepare_output(path)
        if (suffix := path.suffix.lower()) in PLOTS:
            save_figure(self.plot(), path)
            return
        texts: dict[str, Callable[[], str]] = {
            ".csv": lambda: as_csv(self._csv_rows()),
            ".md": lambda: f"<!-- Written by mancala compare. -->\n\n{as_markdown(self.layout())}",
            ".tex": lambda: (
                "% Written by mancala compare. It needs \\usepackage{booktabs}.\n"
                + "\n".join(map(as_latex, self._sections()))
            ),
            ".html": self._page,
            ".json": lambda: json.dumps(self.to_dict(), indent=2) + "\n",
        }
        write_atomically(path, texts[suffix]())

    def __repr__(self) -> str:
        return str(self)

    def _sections(self) -> list[Layout]:
        first, *others = (part.layout() for part in (self.overview, *self.games) if part)
        return [[*first, *self.unfinished], *others]

    def _csv_rows(self) -> list[dict[str, object]]:
        rows = [row for standings in self.games for row in _csv_rows(standings)]
        if not (overview := self.overview):
            return rows
        books = " and ".join(dict.fromkeys(task.book for task in self.games))
        place: dict[str, object] = {"game": "mean", "book": books, "split": self.games[0].split}
        means = [{"method": m.label, **place, **_figures(m)} for m in overview.grades.values()]
        means += [{"method": name, **place, "grade": g} for name, g in overview.baselines.items()]
        return [*means, *({**place, "notes": note} for note in overview.notes()), *rows]

    def _page(self) -> str:
        body = page.filled(
            "comparison.html", layout=self.layout(), plot=embedded(self.plot), games=self.games
        )
        return page.document("Methods compared", body)


def compare(
    folders: Places | Mapping[Any, Places],
    game: GameLike | None = None,
    book: str = "unseen",
    split: str = "validation",
) -> Comparison:
    """Pool the seeds of each method, and set them beside the shipped results of their track.

    Args:
        folders: Where to look for trials and runs, which are grouped by name. A dict of labels,
            each with its folders, groups them by hand.
        game: Leave out the results of other games and boards.
        book: "unseen", or "openings" for positions near the usual start.
        split: "validation" to steer by, "test" to publish.
    """
    book, split = one_of("book", book, BOOKS), one_of("split", split, SPLITS)
    game = imported(game) if isinstance(game, str) else game
    boards = by_board(find_runs(folders))
    games, unfinished = [], []
    for runs in boards if game is None else _of_game(boards, game):
        if any(run.is_finished for run in runs):
            games.append(Standings.of(runs, book, split, shipped_runs()))
        else:
            labels = (method.label for method in pooled(runs, book, split))
            unfinished += [f"No result at {runs[0].entry.game}: {label}." for label in labels]
    if not games:
        raise FileError(f"Nothing has finished. {' '.join(unfinished)}")
    return Comparison(tuple(games), tuple(unfinished))


@functools.cache
def shipped_runs() -> list[Run]:
    """The results that come with the package."""
    return [dataclasses.replace(run, label=BASELINE + run.name) for run in find_runs(SHIPPED)]


def prepare_output(
    path: PathLike, suffixes: Sequence[str] = (*TABLES, *PLOTS, *REPORTS, ".json")
) -> Path:
    """Prove that `path` has one of `suffixes`, and would replace only a file of the same kind."""
    if (suffix := as_path(path).suffix.lower()) not in suffixes:
        raise InvalidArgumentError(f"Cannot write {path}: end its name in {' or '.join(suffixes)}.")
    if suffix in PLOTS:
        matplotlib()
        return prepare_picture(path)
    return prepare_file(path, FileKind.HTML if suffix in REPORTS else FileKind.COMPARISON)


def _of_game(boards: Sequence[list[Run]], game: GameLike) -> list[list[Run]]:
    """A name needs no registered game. It means the usual board, if that has results."""
    by_key = {runs[0].entry.game.key: runs for runs in boards}
    if not isinstance(game, str):
        keys = by_key.keys() & {Board.of(as_game(game)).key}
    else:
        named = [key for key in by_key if normal_name(key[0]) == normal_name(game)]
        keys = {key for key in named if not key[1:]} or set(named)
    if not keys:
        known = "; ".join(" ".join(key) for key in by_key)
        raise InvalidArgumentError(f"No result is of {brief(game)}. They are of: {known}.")
    return [runs for key, runs in by_key.items() if key in keys]


def _csv_rows(standings: Standings) -> list[dict[str, object]]:
    """One seed has no interval, and a baseline has only a grade, so the other cells are empty."""
    place = {
        "game": " ".join(standings.board.key),
        "book": standings.book,
        "split": standings.split,
    }
    rows = [
        {
            "method": method.label,
            **place,
            **_figures(method),
            "budget": method.budget,
            **{name: round(value, 9) for name, value in method.cost.items()},
            "processors": "; ".join(method.processors),
            "notes": " ".join(f"{note}." for note in method.notes()),
        }
        for method in standings.grades.values()
    ]
    others = dict.fromkeys(method.label for method in standings.failed) | standings.baselines
    return rows + [{"method": name, **place, "grade": grade} for name, grade in others.items()]


def _figures(method: Method | Mean) -> dict[str, object]:
    low, high = (None, None) if method.interval == (0, 100) else np.round(method.interval, 3)
    grade, seeds = round(method.grade, 3), len(method.seeds)
    return {"grade": grade, "low": low, "high": high, "seeds": seeds, "track": method.track}
