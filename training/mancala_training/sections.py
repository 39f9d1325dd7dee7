"""The tables of a config."""

import json
from typing import Annotated, Any, Literal, Self

import pydantic
import tomli_w
from pydantic import Field

from mancala_env.agents.base import MAX_SIMULATIONS, SIMULATIONS
from mancala_env.jit.lanes import LANES
from mancala_env.networks.design import DEFAULT_SHAPE, Design, as_advised, find_network, name_of
from mancala_env.networks.network import MAX_BLOCKS, MAX_LOOKAHEAD, MAX_WIDTH
from mancala_env.networks.tree import MAX_REACH, MAX_STRETCH
from mancala_env.support.advice import worded
from mancala_env.support.checks import brief, normal_name
from mancala_env.support.errors import InvalidArgumentError

Share = Annotated[float, Field(ge=0, le=1)]
ANY_CASE = pydantic.BeforeValidator(lambda n: normal_name(n) if isinstance(n, str) else n)


def name_the_module() -> str:
    """How to tell a run the class of its network, with a field for that name."""
    return worded("add network=dict(module='{0}')", "add --set network.module={0}")


class RecordedName(str):
    """The name of a class as a run recorded it. It is imported only once the user names it too."""

    __slots__ = ()


class Section(pydantic.BaseModel):
    """Frozen, and with no unknown keys."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class NetworkConfig(Section):
    """The network, and what it sees."""

    input: Annotated[str, ANY_CASE]
    """An observation's name, or "features"."""
    module: Any = None
    """The user's own class, or its name. Without it, the keys below shape the built-in network."""
    arguments: dict[str, Any] = {}
    """Keywords for that class."""
    width: int = Field(ge=1, le=MAX_WIDTH)
    """Units in each layer."""
    blocks: int = Field(ge=0, le=MAX_BLOCKS)
    """Residual blocks, of two layers each."""
    pattern_width: int = Field(ge=0, le=MAX_WIDTH)
    """The length of the vector learned for each pattern of six holes, up to `width`. 0 for none."""
    lookahead: int = Field(0, ge=0, le=MAX_LOOKAHEAD, multiple_of=LANES)
    """Channels of minimax over a tree of moves, with the input "features". 0 for none."""
    reach: int = Field(0, ge=0, le=MAX_REACH)
    """How far that tree follows captures and narrow lines. With 0 it ends at each reply."""
    stretch: float = Field(ge=1, le=MAX_STRETCH)
    """The trained agent's tree reaches this many times as far as training's."""

    @pydantic.field_validator("module")
    @classmethod
    def _is_a_class_or_a_name(cls, module: Any) -> Any:
        if not isinstance(module, str | type | None) or module == "":
            raise ValueError("give a class or its name, as in my_nets.Ring")
        return module

    @pydantic.field_validator("arguments")
    @classmethod
    def _can_be_recorded(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """As they will be read back, so that a tuple is a list from the start."""
        try:
            tomli_w.dumps(plain := json.loads(json.dumps(arguments, allow_nan=False)))
        except (TypeError, ValueError):
            raise ValueError("give numbers, text, lists and tables, as TOML holds them") from None
        return dict(plain)

    @pydantic.model_validator(mode="after")
    def _has_no_reach_without_lookahead(self) -> Self:
        return self if self.lookahead or not self.reach else self.model_copy(update={"reach": 0})

    def shape(self) -> dict[str, Any]:
        """The arguments of the built-in network."""
        return self.model_dump(include=set(DEFAULT_SHAPE))

    def design(self, algorithm: str) -> Design:
        """How to build it. This imports the user's module, if it was the user who named it."""
        if self.module is None:
            if self.arguments:
                raise InvalidArgumentError("network.arguments are for a network.module. Name one.")
            return Design(self.shape(), algorithm, self.input)
        if isinstance(self.module, RecordedName):
            raise InvalidArgumentError(
                f"The run has a network of the class {brief(str(self.module))}, and opening a run "
                "imports nothing. If you trust that module, "
                f"{name_the_module().format(as_advised(self.module))}."
            )
        kind = find_network(self.module)
        return Design(self.arguments, algorithm, self.input, kind, name_of(self.module))


class SelfPlayConfig(Section):
    """How each rank makes its training positions. Each algorithm adds keys of its own."""

    games: int = Field(ge=1, le=100_000)
    """Games played at once."""
    simulations: int = Field(ge=0, le=10_000)
    """Positions scored for each move."""
    quiet_limit: int = Field(ge=1, le=200)
    """A game is dropped after this many moves without a capture."""
    even_split: Share
    """Where holes change hands, the share of rounds with a row each. The rest cover all splits."""
    dealt: Share = 0.0
    """The share of rounds that start dealt. `even_split` is a share of the others."""


class LearnerConfig(Section):
    """How the network is fitted."""

    batch_size: int = Field(ge=1, le=1_000_000)
    """Positions in an update."""
    buffer_size: int = Field(100_000, ge=1, le=20_000_000)
    """Positions that each rank keeps for `replay`."""
    reuse: float = Field(gt=0, le=1000)
    """How often a position is trained on, on average."""
    replay: bool = True
    """Draw each batch at random from the buffer. Otherwise take positions in the order made."""
    optimiser: Annotated[Literal["adamw", "soap"], ANY_CASE] = "adamw"
    """With "soap", weight matrices get that second-order method, and the rest still get AdamW."""
    learning_rate: float = Field(gt=0, le=1e30)
    """The highest rate. It falls in a line to zero as the budget is spent."""
    weight_decay: float = Field(0.01, ge=0, le=1)
    """Decoupled weight decay, as in AdamW."""
    policy_weight: float = Field(ge=0, le=1000)
    """The policy loss's weight beside the value loss."""


class ReportConfig(Section):
    """How a run is watched and saved."""

    times: int = Field(default=10, ge=1, le=10_000)
    """Reports in a run. Each writes metrics, a checkpoint and the state to resume from."""
    max_seconds: float = Field(default=240.0, gt=0, le=280)
    """The longest time between two reports."""
    games: int = Field(default=100, ge=2, le=100_000, multiple_of=2)
    """Games without search against random and against greedy, in a report."""
    openings: int = Field(default=100, ge=0, le=1000)
    """Positions that a report grades on. The last takes the whole book. With 0, none is graded."""
    simulations: int = Field(default=SIMULATIONS, ge=0, le=MAX_SIMULATIONS)
    """The search of the agent that is graded."""
    keep: int = Field(default=3, ge=1, le=1_000_000)
    """How many of the newest checkpoints are kept."""
