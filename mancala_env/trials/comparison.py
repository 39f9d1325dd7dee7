"""`compare`: from folders of results to the tables of a paper."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mancala_env.checks import brief, instance, normal_name, one_of
from mancala_env.errors import InvalidArgumentError
from mancala_env.files import PathLike, write_atomically
from mancala_env.render.figures import save_figure
from mancala_env.render.markup import as_text
from mancala_env.render.tables import Layout, as_html
from mancala_env.rules.game import Game
from mancala_env.rules.registry import imported
from mancala_env.solved.book import BOOKS
from mancala_env.solved.sets import SPLITS
from mancala_env.trials import outputs
from mancala_env.trials.chart import draw_standings
from mancala_env.trials.methods import Difference, Method
from mancala_env.trials.pooling import Found, Places, find_results
from mancala_env.trials.result import BASELINE, Board
from mancala_env.trials.standings import Standings, by_board, shipped_results

COMPARISON_FORMAT = 1


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found.

    Attributes:
        games: The standings of each game or board.
        unfinished: The folders of seeds that have no result, and so are in no table.
    """

    games: tuple[Standings, ...]
    unfinished: tuple[Path, ...]

    @property
    def grades(self) -> dict[str, Method]:
        """Each method under its name, the highest first."""
        return dict(self._only.grades)

    def difference(self, method: str, other: str) -> Difference:
        """The grade of `method` less that of `other`."""
        return self._only.method(method).less(self._only.method(other))

    def layout(self) -> Layout:
        """The tables of every game."""
        tables = [part for standings in self.games for part in ("", *standings.layout())]
        return [*tables[1:], *(f"Left out, as it has no result: {at}" for at in self.unfinished)]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            "kind": "mancala-env comparison",
            "format": COMPARISON_FORMAT,
            "games": [standings.to_dict() for standings in self.games],
            "unfinished": list(map(str, self.unfinished)),
        }

    def plot(self) -> Any:
        """A matplotlib figure of each method's interval and learning curve."""
        return draw_standings(self.games)

    def save(self, path: PathLike) -> None:
        """Write what the suffix of `path` asks for.

        A table is .csv, .md or .tex, a plot .png, .pdf or .svg, a report .html, and data .json.
        """
        path = outputs.prepare_output(path)
        if (suffix := path.suffix.lower()) in outputs.PLOTS:
            save_figure(self.plot(), path)
        elif suffix == ".json":
            write_atomically(path, json.dumps(self.to_dict(), indent=2) + "\n")
        else:
            write_atomically(path, outputs.TEXTS[suffix](self.games))

    def __repr__(self) -> str:
        return as_text(self.layout())

    def _repr_html_(self) -> str:
        return as_html(self.layout())

    @property
    def _only(self) -> Standings:
        if len(self.games) > 1:
            titles = " and ".join(standings.title for standings in self.games)
            raise InvalidArgumentError(
                f"These results are of {titles}. Pick one with compare's game=, "
                f"such as game={self.games[0].board.name!r}."
            )
        return self.games[0]


def compare(
    folders: Places | Mapping[str, Places],
    game: Game | str | None = None,
    book: str = "unseen",
    split: str = "validation",
) -> Comparison:
    """Pool the seeds of each method, and set them beside the shipped results of their track.

    Args:
        folders: Where to look for results, which are grouped by name. A dict of labels, each with
            its folders, groups them by hand.
        game: Leave out the results of other games and boards.
        book: "unseen", or "openings" for those near the usual start.
        split: "validation" to steer by, "test" to publish.
    """
    book, split = one_of("book", book, BOOKS), one_of("split", split, SPLITS)
    found, unfinished = find_results(folders)
    boards = by_board(found) if game is None else _of_game(by_board(found), game)
    shipped = [one._replace(name=BASELINE + one.name) for one in shipped_results()]
    games = tuple(Standings.of(own, book, split, shipped) for own in boards)
    return Comparison(games, tuple(unfinished))


def _of_game(boards: Sequence[list[Found]], game: Game | str) -> list[list[Found]]:
    """A name needs no registered game. It means the usual board, if that has results."""
    by_key = {found[0].result.game.key: found for found in boards}
    if isinstance(game, Game):
        keys = by_key.keys() & {Board.of(game).key}
    else:
        name = normal_name(imported(instance("game", game, str)))
        named = [key for key in by_key if normal_name(key[0]) == name]
        keys = {key for key in named if not key[1:]} or set(named)
    if not keys:
        known = "; ".join(" ".join(key) for key in by_key)
        raise InvalidArgumentError(f"No result is of {brief(game)}. They are of: {known}.")
    return [found for key, found in by_key.items() if key in keys]
