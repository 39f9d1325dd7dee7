"""Every error that a user can cause."""


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it forges no line and steers nothing."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class MancalaError(Exception):
    """Base class. The message names the cause and, where there is one, the remedy.

    It is one printable line, whatever the names and paths in it hold.
    """

    def __str__(self) -> str:
        return printable(super().__str__())


class InvalidArgumentError(MancalaError, ValueError):
    """A name, option, size or array is not one that the call accepts."""


class InvalidPositionError(MancalaError, ValueError):
    """A position is impossible, or is finished where a move is needed."""


class IllegalActionError(MancalaError, ValueError):
    """An action is no integer, is out of range, or is masked."""


class RulesError(MancalaError, ValueError):
    """A game of the user's own is incomplete, does not compile, or breaks a rule of all games."""


class ResetNeededError(MancalaError, RuntimeError):
    """An environment was used before `reset` or after the end of its game."""


class FileError(MancalaError):
    """A file or folder cannot be read, understood or written."""


class NotEnoughMemoryError(MancalaError, MemoryError):
    """A job needs more memory than this process can have."""


class SolverLimitError(MancalaError):
    """An exact answer would take more than the solver's limit."""


class TrainingError(MancalaError):
    """A training run cannot start or go on."""


class MissingDependencyError(MancalaError, ImportError):
    """An optional library is not installed."""
