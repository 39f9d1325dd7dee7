"""A game between a person and an agent. The terminal and the browser both play through it."""

import itertools
import os
from dataclasses import dataclass

import mancala_env as me
from mancala_env.agents.registry import checkpoint_path
from mancala_env.drawing.text import display_names, name_move
from mancala_env.records.playback import PERSON
from mancala_env.records.review import best_action, obstacle, quick_margins
from mancala_env.support.checks import one_of
from mancala_env.support.files import prepare_file

SEATS = ("first", "second")


@dataclass(frozen=True)
class Hint:
    """The exact `margins` of the moves, or None where solving is slow, and the move to play."""

    margins: dict[int, int] | None
    action: int
    words: str


class Session:
    """The game so far. With a file to `save` to, every change is written there."""

    def __init__(
        self, game: me.Game, opponent: str | None, seat: str, save: str | None, seed: int | None
    ) -> None:
        self.game, self.seat = game, _seat_number(seat)
        self.file = self._first_file = None if save is None else prepare_file(save)
        if self.file and os.path.exists(self.file):
            raise me.FileError(f"{save} already exists. Name a new file for the record.")
        opponent = _default_opponent(game) if opponent is None else opponent
        self.opponent = me.make_agent(opponent, game, **({} if seed is None else {"seed": seed}))
        self.opponent.prepare()
        self.start = game.initial()
        self.played: list[me.Trace] = []
        self.illegal_reply: int | None = None

    @property
    def names(self) -> list[str]:
        """What the person sees players 0 and 1 called."""
        return display_names(self._names("you"))

    @property
    def forfeit(self) -> bool:
        """Whether the opponent lost by an illegal move."""
        return self.illegal_reply is not None

    @property
    def position(self) -> me.Position:
        """Where the game stands."""
        return self.played[-1].after if self.played else self.start

    @property
    def over(self) -> bool:
        """Whether the game has been played out or forfeited."""
        return self.forfeit or self.game.is_over(self.position)

    @property
    def persons_turn(self) -> bool:
        """Whether the game waits for the person."""
        return not self.over and self.position.player == self.seat

    @property
    def can_undo(self) -> bool:
        """Whether the person has made a move."""
        return any(trace.before.player == self.seat for trace in self.played)

    def play(self, action: int) -> None:
        """Make the person's move."""
        if not self.persons_turn:
            raise me.IllegalActionError("It is not your turn.")
        self.played.append(self.game.trace(self.position, action))
        self.save()

    def reply(self, action: int) -> None:
        """Make the move that the opponent chose. An illegal one forfeits the game."""
        if action in self.game.legal_actions(self.position):
            self.played.append(self.game.trace(self.position, action))
        else:
            self.illegal_reply = action
        self.save()

    def undo(self) -> None:
        """Take back the person's last move and the replies to it."""
        if not self.can_undo:
            raise me.IllegalActionError("There is no move of yours to undo.")
        while self.played.pop().before.player != self.seat:
            pass
        self.illegal_reply = None
        self.save()

    def restart(self, seat: str) -> None:
        """Begin a new game. If the person moved in this one, its file is kept for it."""
        number = _seat_number(seat)
        if self.can_undo and (first := self._first_file):
            files = (first.with_stem(f"{first.stem}-{n}") for n in itertools.count(2))
            self.file = next(file for file in files if not os.path.lexists(file))
        self.seat, self.played, self.illegal_reply = number, [], None
        self.save()

    def record(self) -> me.GameRecord:
        """The game so far."""
        moves = tuple(trace.action for trace in self.played)
        return me.GameRecord(self.game, self.start, moves, self._names(PERSON), self.forfeit)

    def save(self) -> None:
        """Write the record, if there is a file for it."""
        if self.file:
            self.record().save(self.file)

    def _names(self, person: str) -> tuple[str, str]:
        return (self.opponent.name, person) if self.seat else (person, self.opponent.name)


def find_hint(game: me.Game, position: me.Position) -> Hint:
    """Advice for the mover, within a few seconds."""
    if margins := quick_margins(game, position):
        best = best_action(margins)
        scope = " in this round, not the match," if game.rules.rounds() > 1 else ""
        meaning = f"Each value is your final margin{scope} with perfect play."
        return Hint(margins, best, f"Best is {name_move(position, best)}. {meaning}")
    guess = me.make_agent("alphabeta:depth=10", game).act(position)
    cause = obstacle(game).capitalize()
    words = f"{cause}. A search of ten moves likes {name_move(position, guess)}."
    return Hint(None, guess, words)


def _default_opponent(game: me.Game) -> str:
    try:
        checkpoint_path("pretrained", game)
    except me.InvalidArgumentError:
        return "alphabeta"
    return "pretrained"


def _seat_number(seat: str) -> int:
    return SEATS.index(one_of("seat", seat, SEATS))
