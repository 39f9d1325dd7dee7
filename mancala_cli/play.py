"""`mancala play`: the conversation with a person at the terminal."""

import os

import mancala_env as me
from mancala_cli.tables import note, say, show_board, show_margins
from mancala_env.checks import brief, one_of
from mancala_env.evaluation.review import QUICK_NODES
from mancala_env.files import prepare_file
from mancala_env.render import text

_SEATS = ("first", "second")
_HELP = "Type a hole's letter or its number to sow it, or: hint, undo, rules, quit."


class Session:
    """One game between a person and an agent."""

    def __init__(
        self, game: me.Game, opponent: str, seat: str, save: str | None, seed: int | None
    ) -> None:
        self._game, self._seat = game, _SEATS.index(one_of("seat", seat, _SEATS))
        self._save = None if save is None else prepare_file(save)
        if self._save and os.path.exists(self._save):
            raise me.FileError(f"{save} already exists. Name a new file for the record.")
        self._opponent = me.make_agent(opponent, game, **({} if seed is None else {"seed": seed}))
        self._opponent.prepare()
        name = self._opponent.name
        self._names = (name, "you") if self._seat else ("you", name)
        self._start = game.initial()
        self._played: list[me.Trace] = []

    @property
    def _position(self) -> me.Position:
        return self._played[-1].after if self._played else self._start

    def run(self) -> None:
        """Play until the game ends, the person quits or the input ends."""
        opening = self._game.opening()
        say(_HELP, *text.narrate_opening(opening, 1, self._names))
        self._keep_record()
        while not self._game.is_over(self._position):
            if self._position.player != self._seat:
                action = self._opponent.act(self._position)
                if action not in self._game.legal_actions(self._position):
                    self._keep_record(forfeit=True)
                    say(f"{self._opponent.name} made the illegal move {action} and forfeits.")
                    break
                self._make(action)
            elif not self._take_turn():
                break
        else:
            self._show_board()
        if self._save:
            note(f"Saved {self._save}")

    def _take_turn(self) -> bool:
        """Ask until the position changes. False if the person leaves."""
        self._show_board()
        position = self._position
        own, legal = position.holes_of(self._seat), self._game.legal_actions(position)
        moves = {
            spelling: action
            for action in legal
            for spelling in (
                str(action),
                text.LETTERS[own[action]],
                text.name_move(position, action),
            )
        }
        while True:
            try:
                typed = input("Your move: ").strip().lower()
            except EOFError:
                say("")
                return False
            if typed in moves:
                self._make(moves[typed])
                return True
            if typed in ("quit", "q", "exit"):
                return False
            if typed == "undo":
                if self._undo():
                    return True
            elif typed == "hint":
                self._hint()
            elif typed == "rules":
                say(*self._game.summary.splitlines())
            else:
                choices = " ".join(text.name_move(position, action) for action in legal)
                slip = "" if typed in ("", "help", "?") else f"{brief(typed)} is not a move here. "
                say(f"{slip}You can play {choices}.", _HELP)

    def _make(self, action: int) -> None:
        self._played.append(self._game.trace(self._position, action))
        say("", *text.narrate(self._played[-1], self._names))
        self._keep_record()

    def _undo(self) -> bool:
        mine = [n for n, trace in enumerate(self._played) if trace.before.player == self._seat]
        if not mine:
            say("There is no move of yours to undo.")
            return False
        del self._played[mine[-1] :]
        self._keep_record()
        say("Your last move is taken back.")
        return True

    def _hint(self) -> None:
        position = self._position
        try:
            margins = me.solve(self._game, position, max_nodes=QUICK_NODES)
        except me.SolverLimitError:
            guess = me.make_agent("alphabeta:depth=10", self._game).act(position)
            say(
                f"Too slow to solve. A search of ten moves likes {text.name_move(position, guess)}."
            )
        else:
            say("How the round ends for you with perfect play:")
            show_margins(position, margins)

    def _show_board(self) -> None:
        say("")
        show_board(self._game, self._position, self._names)

    def _keep_record(self, *, forfeit: bool = False) -> None:
        if self._save:
            moves = tuple(trace.action for trace in self._played)
            players = tuple("person" if name == "you" else name for name in self._names)
            record = me.GameRecord(
                self._game, self._start, moves, (players[0], players[1]), forfeit
            )
            record.save(self._save)
