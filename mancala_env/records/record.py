"""Game records: small, versioned JSON files."""

import contextlib
import dataclasses
import json
import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from mancala_env.agents.registry import AgentLike, make_agent
from mancala_env.drawing import notebook, svg, text
from mancala_env.migrations import RECORD
from mancala_env.records.playback import Data, replay_page, reviewed_playback
from mancala_env.records.review import review_game
from mancala_env.render import page
from mancala_env.render.layout import Layout, Table, as_html
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace
from mancala_env.support.checks import brief, check_format, flag, instance
from mancala_env.support.errors import (
    FileError,
    IllegalActionError,
    InvalidArgumentError,
    MancalaError,
)
from mancala_env.support.files import (
    FileKind,
    PathLike,
    prepare_folder,
    read_json,
    write_atomically,
)
from mancala_env.support.formats import explained, keys_of

MAX_RECORD_BYTES = 4 << 20

_MOVES_IN_REPR = 40
_MOVES_WITHOUT_SCRIPTS = 100


class _Start(pydantic.BaseModel, extra="forbid", defer_build=True):
    """The keys of a position. `Position` checks their values, and has their defaults."""

    holes: Any
    captured: Any
    player: Any
    quiet: Any = None
    owned: Any = None
    round: Any = None


class _Stored(pydantic.BaseModel, extra="forbid", strict=True, defer_build=True):
    """What a file holds."""

    kind: str
    format: int
    game: str
    options: dict[str, Any]
    rules_version: int
    players: Annotated[list[str], pydantic.Field(min_length=2, max_length=2)]
    start: _Start
    moves: list[Any]
    forfeit: bool


@dataclasses.dataclass(frozen=True)
class GameRecord:
    """One game, finished or not.

    Attributes:
        game: The rules.
        start: The first position.
        moves: The actions played from there.
        players: The names of players 0 and 1.
        forfeit: Whether the player to move after `moves` lost by an illegal move.
    """

    game: Game
    start: Position
    moves: tuple[int, ...]
    players: tuple[str, str] = ("Player 0", "Player 1")
    forfeit: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            game=instance("game", getattr(self.game, "game", self.game), Game).counted(None),
            start=instance("start", self.start, Position),
            moves=_items("moves", self.moves),
            players=_items("players", self.players),
            forfeit=flag("forfeit", self.forfeit),
        )

    def __repr__(self) -> str:
        moves = f"<{len(self.moves):,} moves>" if len(self.moves) > _MOVES_IN_REPR else self.moves
        return (
            f"GameRecord(game={self.game!r}, start={self.start!r}, moves={moves}, "
            f"players={self.players!r}, forfeit={self.forfeit})"
        )

    def positions(self) -> list[Position]:
        """`start`, then the position after each move."""
        positions = [self.start]
        for number, action in enumerate(self.moves, 1):
            try:
                positions.append(self.game.play(positions[-1], action))
            except MancalaError as error:
                raise IllegalActionError(f"Move {number} cannot be played. {error}") from None
        return positions

    def traces(self) -> list[Trace]:
        """Each move, lap by lap."""
        return list(map(self.game.trace, self.positions()[:-1], self.moves))

    @free_of_charge
    def to_html(self, agent: AgentLike | None = None) -> str:
        """The viewer, as a page that needs no other file. It shows what `agent` thinks too."""
        return replay_page(self._playback(agent))

    def _repr_html_(self) -> str:
        data = self._playback(None)
        fallback = self._without_scripts(data["review"]["summary"])
        return page.notebook_viewer({"games": [data]}, fallback)

    def _without_scripts(self, verdict: str) -> str:
        """The boards and the moves, in the few tags that an untrusted notebook keeps."""
        game, names, traces = self.game, text.display_names(self.players), self.traces()
        end = traces[-1].after if traces else self.start
        first, last = (
            f"<p>{notebook.image(position, svg.board(position, None, game, names))}</p>"
            for position in (self.start, end)
        )
        moves = [
            (str(n), names[t.before.player], text.name_move(t.before, t.action), text.outline(t))
            for n, t in enumerate(traces[:_MOVES_WITHOUT_SCRIPTS], 1)
        ]
        left_out = len(traces) - len(moves)
        middle: Layout = [
            Table(("Move", "By", "Hole:action", "Sowing"), moves) if moves else "",
            f"Then {left_out:,} more moves." if left_out else "",
        ]
        ending: Layout = [
            f"{text.forfeiture(end, names)}." if self.forfeit else "",
            verdict,
            "To step through the game, trust this notebook or run the cell again.",
        ]
        start = as_html([" against ".join(names), text.origin(game, self.start, names)])
        return start + first + as_html(middle) + last * bool(moves) + as_html(ending)

    def _playback(self, agent: AgentLike | None) -> Data:
        adviser = None if agent is None else make_agent(agent, self.game)
        review = review_game(self.game, self.positions(), self.moves, self.forfeit)
        return reviewed_playback(self.game, review, self.players, adviser)

    def to_dict(self) -> dict[str, Any]:
        """The record as its file holds it."""
        return {
            **RECORD.header,
            "game": self.game.name,
            "options": self.game.options,
            "rules_version": self.game.rules.version,
            "players": list(self.players),
            "start": dataclasses.asdict(self.start),
            "moves": [_action(number, move) for number, move in enumerate(self.moves, 1)],
            "forfeit": self.forfeit,
        }

    @classmethod
    def from_dict(cls, stored: object) -> Self:
        """The inverse of `to_dict`. Every move is checked against the rules."""
        stored = RECORD.read(stored)
        try:
            found = _Stored.model_validate(stored)
        except pydantic.ValidationError as error:
            raise FileError(explained(error, keys_of(_Stored))) from None
        game, start = Game(found.game, **found.options), Position(**stored["start"])
        check_format("rules", found.rules_version, game.rules.version, oldest=0)
        game.to_states([start])
        record = cls(game, start, tuple(found.moves), tuple(stored["players"]), found.forfeit)
        if game.is_over(record.positions()[-1]) and record.forfeit:
            raise FileError("'forfeit' is true, but the moves finish the game.")
        return record

    def save(self, path: PathLike) -> None:
        """Write the record, a key a line. One that `load_record` would refuse is not written."""
        try:
            stored = self.to_dict()
            self.from_dict(stored)
        except MancalaError as error:
            raise FileError(f"Not writing the record {path}. {error}") from None
        _write(path, stored)


def load_record(path: PathLike) -> GameRecord:
    """Read and check a record that `GameRecord.save` wrote."""
    stored = read_json(path, "record", MAX_RECORD_BYTES)
    try:
        return GameRecord.from_dict(stored)
    except MancalaError as error:
        raise FileError(f"Cannot use the record {path}. {error}") from None


def prepare_records_folder(folder: PathLike) -> Path:
    """Make sure that `save_records` can write there, and would overwrite nothing."""
    folder = prepare_folder(folder)
    if any(folder.glob("game-*.json")):
        raise FileError(f"{folder} already holds game records. Name an empty or new folder.")
    return folder


def save_records(folder: Path, records: Iterable[GameRecord]) -> None:
    """Write game-000001.json and onwards. The rules played these, so they are not replayed."""
    for number, record in enumerate(records, 1):
        _write(folder / f"game-{number:06}.json", record.to_dict())


def record_text(stored: dict[str, Any]) -> str:
    """What the file of a record's `to_dict` holds."""
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _write(path: PathLike, stored: dict[str, Any]) -> None:
    contents = record_text(stored)
    if len(contents) > MAX_RECORD_BYTES:
        raise FileError(
            f"Not writing the record {path}: it has {len(contents):,} bytes; "
            f"the limit is {MAX_RECORD_BYTES:,}."
        )
    write_atomically(path, contents, FileKind.RECORD)


def _items(what: str, values: Any) -> tuple[Any, ...]:
    if not isinstance(values, str):
        with contextlib.suppress(TypeError):
            return tuple(values)
    raise InvalidArgumentError(f"{what} must be a list, not {brief(values)}.")


def _action(number: int, move: Any) -> int:
    if not isinstance(move, bool):
        with contextlib.suppress(TypeError):
            return operator.index(move)
    raise IllegalActionError(f"Move {number} must be an integer, not {brief(move)}.")
