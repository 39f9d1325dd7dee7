"""The commands and their options.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import importlib.metadata
import sys
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Mancala games: train agents, judge them against perfect play, and play.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_AGENTS = (
    "random, greedy, alphabeta:depth=6, mcts:simulations=200, perfect, pretrained, "
    "a checkpoint, a run folder, or py:module.function."
)

GameName = Annotated[
    str, Option("--game", metavar="GAME", help="french_wari, lam_waladach or kalah.")
]
GameOptions = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A game option, such as max_rounds=1."),
]
Games = Annotated[int, Option(metavar="N", help="Games for each pairing. An even number.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Split = Annotated[
    str, Option(metavar="PART", help="test to publish a figure, or validation to steer by.")
]
Openings = Annotated[
    str,
    Option(metavar="KIND", help="random (protocol 1), or contested (protocol 2: from the book)."),
]
Records = Annotated[str | None, Option(metavar="DIR", help="Save every game in this folder.")]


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


@app.command()
def train(
    source: Annotated[str, Argument(metavar="GAME|CONFIG.toml", help="A game, or a config file.")],
    out: Annotated[
        str | None, Option(metavar="DIR", help="The run folder. By default a new one in runs/.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="The budget in minutes.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The budget in self-play moves.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the weights and games.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A config key, such as network.width=256."),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="CHECKPOINT", help="Start from these weights.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes to train with.")] = None,
    device: Annotated[str | None, Option(metavar="NAME", help="auto, cpu, cuda or mps.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last save, if any.")] = False,
) -> None:
    """Train an agent by self-play, then evaluate it."""
    import mancala_env as me
    import mancala_training
    from mancala_cli import parsing, tables
    from mancala_training.monitor import monitored_book

    flags = {"out": out, "minutes": minutes, "steps": steps, "seed": seed, "init": init}
    flags |= {"workers": workers, "device": device, "resume": resume or None}
    changes = parsing.settings(settings) | {k: v for k, v in flags.items() if v is not None}
    result = mancala_training.train(source, changes=changes)
    if result is None:
        return
    if not result.finished:
        raise typer.Exit(1)
    tables.say(f"Checkpoint: {result.checkpoint}", "")
    against = ["random", "greedy", "alphabeta:depth=6"]
    game, games = result.config.rules(), result.config.report.games
    # No search keeps this short: a match can run to thousands of moves.
    agent = me.make_agent(result, game, simulations=0, network=result.config.network.module)
    graded = monitored_book(result.config) is not None
    tables.show_layout(me.evaluate(agent, game, against, games, grade=graded).layout())


@app.command()
def plot(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[str, Option(metavar="FILE.png", help="The picture to write.")],
    x: Annotated[
        str,
        Option("--x", metavar="COST", help="seconds, env_steps, simulator_calls or network_evals."),
    ] = "seconds",
    y: Annotated[
        str | None, Option("--y", metavar="METRIC", help="Another metric, such as value_loss.")
    ] = None,
) -> None:
    """Draw the grade of runs against their cost. Runs that differ only in seed share a line."""
    from mancala_cli.plot import plot_runs

    plot_runs(runs, out, x, y)


@app.command()
def grade(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=_AGENTS)],
    game: GameName,
    settings: GameOptions = None,
    split: Split = "test",
    seed: Seed = 0,
    as_json: Json = False,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a page.")] = None,
    records: Annotated[
        str | None, Option(metavar="DIR", help="Save each lost opening in this folder.")
    ] = None,
) -> None:
    """Grade agents from 0 to 100: how often they get their due against perfect play."""
    from mancala_cli import parsing
    from mancala_cli.grade import show_grades

    rules = parsing.game(game, settings)
    show_grades(agents, rules, split, seed, as_json=as_json, report=report, records=records)


@app.command()
def evaluate(
    agent: Annotated[str, Argument(metavar="AGENT", help=_AGENTS)],
    game: GameName,
    settings: GameOptions = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="An opponent; repeat for more. By default random and greedy."),
    ] = None,
    games: Games = 1000,
    seed: Seed = 0,
    exact: Annotated[bool, Option("--exact", help="Also judge moves in solved positions.")] = False,
    openings: Openings = "random",
    split: Split = "test",
    exploit: Annotated[
        bool,
        Option("--exploit", help="Also search for a game that beats it from the winning seat."),
    ] = False,
    as_json: Json = False,
    report: Annotated[
        str | None,
        Option(
            metavar="FILE.html", help="Write a page, with the grade, --exact and all baselines."
        ),
    ] = None,
    records: Records = None,
) -> None:
    """Judge an agent against others, and against perfect play."""
    import mancala_env as me
    from mancala_cli import parsing, tables
    from mancala_env.agents.baselines import LADDER
    from mancala_env.files import FileKind, prepare_file
    from mancala_env.solved.book import has_book
    from mancala_env.solved.suite import has_suite
    from mancala_env.solver.solve import within_reach

    rules = parsing.game(game, settings)
    page = None if report is None else prepare_file(report, FileKind.HTML)
    # A report has what this board allows. perfect needs the start solved, or a book's openings.
    solved = openings == "contested" or within_reach(rules)
    baselines = [name for name in LADDER if solved or name != "perfect"]
    against = against or (baselines if page else baselines[:2])
    exact = exact or (page is not None and has_suite(rules, split))
    result = me.evaluate(
        *(agent, rules, against, games, seed, exact),
        openings=openings,
        split=split,
        grade=page is not None and has_book(rules),
        exploit=exploit,
        records=records,
    )
    if as_json:
        tables.show_json(result.to_dict())
    else:
        tables.show_layout(result.layout())
    if page:
        me.write_report(result, page)
        tables.note(f"Wrote {page}")


@app.command()
def tournament(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=_AGENTS)],
    game: GameName,
    settings: GameOptions = None,
    games: Games = 200,
    seed: Seed = 0,
    openings: Openings = "random",
    split: Split = "test",
    as_json: Json = False,
    records: Records = None,
) -> None:
    """Play a round robin, and rate the agents with random at 0."""
    import mancala_env as me
    from mancala_cli import parsing, tables

    rules = parsing.game(game, settings)
    result = me.tournament(
        agents, rules, games, seed, openings=openings, split=split, records=records
    )
    if as_json:
        tables.show_json(result.to_dict())
    else:
        tables.show_layout(result.layout())


@app.command()
def solve(
    game: GameName,
    position: Annotated[
        str | None,
        Option(metavar="TEXT", help="'holes / 2 captured / player'. By default the start."),
    ] = None,
    settings: GameOptions = None,
    max_nodes: Annotated[
        int | None, Option(metavar="N", help="Give up after searching this many positions.")
    ] = None,
) -> None:
    """Print the exact value of each move, the best line, and who wins a whole match."""
    import mancala_env as me
    from mancala_cli import parsing
    from mancala_cli.solution import show_solution
    from mancala_env.solver.solve import MAX_NODES

    rules, limit = parsing.game(game, settings), MAX_NODES if max_nodes is None else max_nodes
    start = rules.initial() if position is None else me.Position.from_text(position, rules)
    show_solution(rules, start, limit)


@app.command()
def dataset(
    game: GameName,
    size: Annotated[int, Option(metavar="N", help="How many positions.")],
    out: Annotated[str, Option(metavar="FILE.npz", help="The file to write.")],
    settings: GameOptions = None,
    seed: Seed = 0,
) -> None:
    """Write solved positions for supervised learning, none of them in a suite or a book."""
    import mancala_env as me
    from mancala_cli import parsing, tables
    from mancala_env.files import FileKind, prepare_file

    rules, path = parsing.game(game, settings), prepare_file(out, FileKind.NPZ)
    me.make_dataset(rules, size, seed).save(path)
    scope = " in the round, not the match" if rules.has_rounds else ""
    tables.note(f"Wrote {path}: {size:,} positions, with each move's margin{scope}.")


@app.command()
def play(
    game: GameName,
    opponent: Annotated[
        str | None,
        Option(metavar="AGENT", help=f"{_AGENTS} By default pretrained, or else alphabeta."),
    ] = None,
    seat: Annotated[str, Option(metavar="first|second", help="Your seat.")] = "first",
    save: Annotated[
        str | None, Option(metavar="FILE", help="Keep a record here, after every move.")
    ] = None,
    settings: GameOptions = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the opponent.")] = None,
    browser: Annotated[bool, Option("--browser", help="Play on a board in the browser.")] = False,
    port: Annotated[
        int | None, Option(metavar="N", help="For --browser. By default any free port.")
    ] = None,
) -> None:
    """Play against an agent, in the terminal or the browser."""
    from mancala_cli import parsing
    from mancala_cli.play import play_in_terminal
    from mancala_cli.session import Session
    from mancala_env import InvalidArgumentError
    from mancala_env.checks import require

    if browser:
        require("flask", "viz")
        require("waitress", "viz")
    elif port is not None:
        raise InvalidArgumentError("--port is for the browser's board, so it needs --browser.")
    session = Session(parsing.game(game, settings), opponent, seat, save, seed)
    if browser:
        from mancala_cli.server import play_in_browser

        play_in_browser(session, port or 0)
    else:
        play_in_terminal(session)


@app.command()
def replay(
    file: Annotated[str, Argument(metavar="FILE", help="A game record.")],
    gif: Annotated[
        str | None, Option(metavar="FILE", help="Also animate the sowing, without pausing.")
    ] = None,
    html: Annotated[
        str | None, Option(metavar="FILE", help="Write a viewer for the browser instead.")
    ] = None,
    agent: Annotated[
        str | None,
        Option("--agent", metavar="AGENT", help="For --html: show this agent's policy and values."),
    ] = None,
) -> None:
    """Step through a game record, with each mistake and its cost."""
    from mancala_cli.replay import show_record

    show_record(file, gif, html, agent)


def main() -> None:
    """Run the command. A user's mistake gets a message and exit status 2."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # An odd byte or name must not end a long job.
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="mancala")
    except Exception as error:
        from mancala_cli import tables
        from mancala_env import MancalaError

        if not isinstance(error, MancalaError):
            raise
        tables.note(f"Error: {error}")
        sys.exit(2)
