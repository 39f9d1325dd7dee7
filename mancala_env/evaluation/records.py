"""Game records: small, versioned JSON files."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from mancala_env.checks import brief, check_format, unknown_name
from mancala_env.errors import FileError, IllegalActionError, MancalaError
from mancala_env.files import PathLike, prepare_folder, read_text, write_atomically
from mancala_env.rules.game import Game
from mancala_env.rules.kernel import RULES_VERSION
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace

RECORD_FORMAT = 1
MAX_RECORD_BYTES = 4 << 20

_KIND = "mancala-env game record"
_FIELDS = {
    "kind": str,
    "format": int,
    "game": str,
    "options": dict,
    "rules_version": int,
    "players": list,
    "start": dict,
    "moves": list,
    "forfeit": bool,
}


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

    def to_dict(self) -> dict[str, Any]:
        """The record as its file holds it."""
        return {
            "kind": _KIND,
            "format": RECORD_FORMAT,
            "game": self.game.name,
            "options": self.game.options,
            "rules_version": RULES_VERSION,
            "players": list(self.players),
            "start": dataclasses.asdict(self.start),
            "moves": [int(action) for action in self.moves],
            "forfeit": self.forfeit,
        }

    @classmethod
    def from_dict(cls, stored: object) -> Self:
        """The inverse of `to_dict`. Every move is checked against the rules."""
        if not isinstance(stored, dict) or stored.get("kind") != _KIND:
            raise FileError("It is not a game record of mancala-env.")
        check_format("record", stored.get("format"), RECORD_FORMAT)
        for key in stored.keys() - _FIELDS.keys():
            raise FileError(unknown_name("key", key, _FIELDS))
        for key, kind in _FIELDS.items():
            if type(stored.get(key)) is not kind:
                found = f"is {brief(stored[key])}" if key in stored else "is missing"
                raise FileError(f"{key!r} must be of type {kind.__name__}, but {found}.")
        check_format("rules", stored["rules_version"], RULES_VERSION, oldest=0)
        players = stored["players"]
        if len(players) != 2 or not all(isinstance(name, str) for name in players):
            raise FileError(f"'players' must be two names, not {brief(players)}.")
        names = [field.name for field in dataclasses.fields(Position)]
        if not set(names[:3]) <= stored["start"].keys() <= set(names):
            raise FileError(f"'start' must have the keys {', '.join(names)}.")

        game, start = Game(stored["game"], **stored["options"]), Position(**stored["start"])
        game.to_states([start])
        record = cls(game, start, tuple(stored["moves"]), tuple(players), stored["forfeit"])
        if game.is_over(record.positions()[-1]) and record.forfeit:
            raise FileError("'forfeit' is true, but the moves finish the game.")
        return record

    def save(self, path: PathLike) -> None:
        """Write the record, a key a line."""
        lines = [f"  {json.dumps(key)}: {json.dumps(v)}" for key, v in self.to_dict().items()]
        write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_record(path: PathLike) -> GameRecord:
    """Read and check a record that `GameRecord.save` wrote."""
    text = read_text(path, "record", MAX_RECORD_BYTES)
    try:
        return GameRecord.from_dict(json.loads(text, object_pairs_hook=_without_repeats))
    except MancalaError as error:
        raise FileError(f"Cannot use the record {path}. {error}") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"The record {path} is cut off or is not JSON: {error}.") from None


def prepare_records_folder(folder: PathLike) -> Path:
    """Make sure that `save_records` can write there, and would overwrite nothing."""
    folder = prepare_folder(folder)
    if any(folder.glob("game-*.json")):
        raise FileError(f"{folder} already holds game records. Name an empty or new folder.")
    return folder


def save_records(folder: Path, records: Iterable[GameRecord]) -> None:
    """Write game-000001.json and onwards."""
    for number, record in enumerate(records, 1):
        record.save(folder / f"game-{number:06}.json")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise FileError(f"The key {brief(key)} is given twice.")
        found[key] = value
    return found
