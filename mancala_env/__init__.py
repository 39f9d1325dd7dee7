"""Mancala games: fast environments, exact solutions, and ways to judge a policy.

These names, `mancala_env.sowing` and `mancala_env.integrations` are the public interface.
Importing the package registers its environments with PettingZoo and Gymnasium.
"""

from mancala_env.agents.adapters import as_agent
from mancala_env.agents.base import Agent
from mancala_env.agents.registry import make_agent
from mancala_env.answers.book import load_openings
from mancala_env.answers.dataset import make_dataset
from mancala_env.answers.suite import load_suite
from mancala_env.checking.check import check_game
from mancala_env.envs.aec import make
from mancala_env.envs.batch import BatchStep, make_batch
from mancala_env.envs.registration import register as _register
from mancala_env.evaluation.evaluate import Evaluation, evaluate
from mancala_env.evaluation.exploit import exploitability
from mancala_env.evaluation.grade import Grade, grade
from mancala_env.evaluation.report import write_report
from mancala_env.evaluation.tournament import tournament
from mancala_env.records.record import GameRecord, load_record
from mancala_env.rules.game import Game, load_game
from mancala_env.rules.position import Position
from mancala_env.rules.registry import register_game
from mancala_env.rules.task import Task, standard_tasks
from mancala_env.rules.trace import Trace
from mancala_env.solver.match import solve_match
from mancala_env.solver.solve import solve, solve_batch
from mancala_env.support.errors import (
    FileError,
    IllegalActionError,
    InvalidArgumentError,
    InvalidPositionError,
    MancalaError,
    MissingDependencyError,
    NotEnoughMemoryError,
    ResetNeededError,
    RulesError,
    SolverLimitError,
    TrainingError,
)
from mancala_env.trials.comparison import compare
from mancala_env.trials.plots import plot_runs
from mancala_env.trials.trial import Trial

__version__ = "0.3.0"

__all__ = [
    "Agent",
    "BatchStep",
    "Evaluation",
    "FileError",
    "Game",
    "GameRecord",
    "Grade",
    "IllegalActionError",
    "InvalidArgumentError",
    "InvalidPositionError",
    "MancalaError",
    "MissingDependencyError",
    "NotEnoughMemoryError",
    "Position",
    "ResetNeededError",
    "RulesError",
    "SolverLimitError",
    "Task",
    "Trace",
    "TrainingError",
    "Trial",
    "as_agent",
    "check_game",
    "compare",
    "evaluate",
    "exploitability",
    "grade",
    "load_game",
    "load_openings",
    "load_record",
    "load_suite",
    "make",
    "make_agent",
    "make_batch",
    "make_dataset",
    "plot_runs",
    "register_game",
    "solve",
    "solve_batch",
    "solve_match",
    "standard_tasks",
    "tournament",
    "write_report",
]

_register()
