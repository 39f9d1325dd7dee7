"""`mancala play`: the conversation with a person at the terminal."""

import mancala_env as me
from mancala_cli.output import note, say, show_board, show_margins
from mancala_cli.play.session import Session, find_hint
from mancala_env.drawing import text
from mancala_env.support.checks import brief

_HELP = "Hole c:2 is sown by typing its letter c, or its action 2. Or: hint, undo, rules, quit."


def play_in_terminal(session: Session) -> None:
    """Play until the game ends, the person quits or the input ends."""
    say(_HELP, *text.narrate_opening(session.game.opening(), 1, session.names))
    session.save()
    while not session.over:
        if not session.persons_turn:
            _reply(session)
        elif not _take_turn(session):
            break
    if session.game.is_over(session.position):
        _show_board(session)
    if session.file:
        note(f"Saved {session.file}")


def _reply(session: Session) -> None:
    action = session.opponent.act(session.position)
    session.reply(action)
    if session.forfeit:
        say(f"{session.opponent.name} made the illegal move {action} and forfeits.")
    else:
        _tell_last_move(session)


def _take_turn(session: Session) -> bool:
    """Ask until the position changes. False if the person leaves."""
    _show_board(session)
    position = session.position
    own, legal = position.holes_of(session.seat), session.game.legal_actions(position)
    moves = {
        spelling: action
        for action in legal
        for spelling in (str(action), text.LETTERS[own[action]], text.name_move(position, action))
    }
    while True:
        try:
            typed = input("Your move: ").strip().lower()
        except EOFError:
            say("")
            return False
        if typed in moves:
            session.play(moves[typed])
            _tell_last_move(session)
            return True
        if typed in ("quit", "q", "exit"):
            return False
        if typed == "undo":
            if _undo(session):
                return True
        elif typed == "hint":
            _hint(session.game, position)
        elif typed == "rules":
            say(*session.game.summary.splitlines())
        else:
            choices = " ".join(text.name_move(position, action) for action in legal)
            slip = "" if typed in ("", "help", "?") else f"{brief(typed)} is not a move here. "
            say(f"{slip}You can play {choices}.", _HELP)


def _undo(session: Session) -> bool:
    try:
        session.undo()
    except me.IllegalActionError as error:
        say(str(error))
        return False
    say("Your last move is taken back.")
    return True


def _hint(game: me.Game, position: me.Position) -> None:
    hint = find_hint(game, position)
    say(hint.words)
    if hint.margins:
        show_margins(position, hint.margins)


def _tell_last_move(session: Session) -> None:
    say("", *text.narrate(session.played[-1], session.names))


def _show_board(session: Session) -> None:
    say("")
    show_board(session.game, session.position, session.names)
