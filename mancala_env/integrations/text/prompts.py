"""A position in words, from its mover's seat."""

from mancala_env.drawing.text import LETTERS
from mancala_env.engine.state import STALL
from mancala_env.rules.game import GameLike, as_game, pack_position, round_rules, round_settings
from mancala_env.rules.position import Position

PROMPT_VERSION = 2
"""Goes up with any change to the words, a game's summary included, since results depend on them."""


def prompt(game: GameLike, position: Position) -> str:
    """The rules, the board, the score, the legal moves and the form of the answer."""
    game = as_game(game)
    pack_position(game, position)
    mover, own = position.player, position.holes_of(position.player)
    letters = dict(zip(own + position.holes_of(1 - mover), LETTERS, strict=False))
    counts = [f"{letter}={position.holes[hole]}" for hole, letter in letters.items()]
    ring = [*letters.values(), "a"]
    if game.has_stores:
        ring.insert(len(own), "your store")
    facing = (f"{letters[hole]} faces {letters[len(letters) - 1 - hole]}" for hole in own)
    options = round_settings(game) or [
        f"{name}={str(value).lower()}"
        for name, value in round_rules(game).options.items()
        if isinstance(value, bool)
    ]
    lines = [
        f"You are playing {game.title}, a mancala game for two. The rules:",
        "",
        " ".join(game.summary.split()),
        *([f"Options: {', '.join(options)}."] if options else []),
        "",
        f"Your counters are sown in this order: {' -> '.join(ring)}.",
        f"Across the board, {', '.join(facing)}.",
        f"Counters in your holes: {', '.join(counts[: len(own)])}.",
        f"Counters in your opponent's holes: {', '.join(counts[len(own) :])}.",
        f"You have captured {position.captured[mover]} and your opponent "
        f"{position.captured[1 - mover]}, of {game.counters} in all.",
        f"Moves since the last capture: {position.quiet} of {STALL}.",
        "",
        f"It is your move. Your aim is to end this {'round' if game.has_rounds else 'game'} with "
        "more counters than your opponent.",
        f"Legal moves: {', '.join(LETTERS[action] for action in game.legal_actions(position))}.",
        r"End your reply with the letter of one legal move inside \boxed{}.",
    ]
    return "\n".join(lines)
