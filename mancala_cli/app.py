"""The `mancala` command: its list of commands, and how a mistake is reported."""

import functools
import importlib.metadata
import sys
from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

_COMMANDS = (
    "train",
    "grade",
    "evaluate",
    "compare",
    "plot",
    "tournament",
    "solve",
    "dataset",
    "play",
    "replay",
)
app = typer.Typer(
    help="Mancala games: train agents, judge them against perfect play, and play.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _advising_flags(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: object) -> None:
        # Not sooner, or --help would be slow.
        from mancala_env.support.advice import for_command_line

        with for_command_line():
            command(**arguments)

    return run


for name in _COMMANDS:
    module = importlib.import_module(f"mancala_cli.commands.{name}")
    app.command()(_advising_flags(getattr(module, name)))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mancala-env {importlib.metadata.version('mancala-env')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. A user's mistake gets a message and exit status 2."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # An odd byte or name must not end a long job.
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="mancala")
    except Exception as error:
        from mancala_cli import output
        from mancala_env import MancalaError

        if not isinstance(error, MancalaError):
            raise
        output.note(f"Error: {error}")
        sys.exit(2)
