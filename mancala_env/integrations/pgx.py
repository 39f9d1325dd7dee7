"""JAX: our games as pgx environments. On a CPU, XLA calls the compiled rules without Python."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.drawing import svg
from mancala_env.engine import batched
from mancala_env.engine.storage import FIELDS, PLAYER
from mancala_env.envs import stateless
from mancala_env.envs.terms import Terms
from mancala_env.jit import xla
from mancala_env.rules import packing
from mancala_env.rules.game import Game, GameLike
from mancala_env.support.arrays import Ints, Packed, PositionRows
from mancala_env.support.checks import flag, require
from mancala_env.support.errors import IllegalActionError, InvalidArgumentError, MancalaError
from mancala_env.support.files import PathLike, write_atomically

__all__ = ["Env", "State", "make"]

pgx: Any = require("pgx", "pgx")
jax: Any = require("jax", "pgx")
jnp, struct = jax.numpy, require("pgx._src.struct", "pgx")

ID = "mancala"
# pgx has no registry, and its test would refuse any id but those of its own games.
pgx.api_test.__globals__["EnvId"] = Literal[(*get_args(pgx.EnvId), ID)]

_HANDLERS: dict[tuple[Game, str], str] = {}
_COUNTERS: list[Ints] = []  # Compiled programs hold their addresses, so none is ever freed.


@struct.dataclass
class State(pgx.State):  # type: ignore[misc]
    """pgx's fields, and `discount`. JAX has no int64 by default, so each takes two int32."""

    _position: Any
    _stream: Any
    _sign: Any
    _game: Game = struct.field(pytree_node=False)

    @property
    def discount(self) -> Any:
        """As in `make_batch`: +1 if the same player moves again, -1 if not, and 0 at the end."""
        return jnp.where(self.terminated, 0, self._sign)

    @property
    def env_id(self) -> str:
        """The same for all our games."""
        return ID

    def to_states(self) -> PositionRows:
        """The positions [B, S] as `Game` takes them, with all of `vmap`'s axes in one."""
        return packing.unpack(self._game.rules, _packed(self._position))

    def to_svg(self, **_style: Any) -> str:
        """A picture of the board, or of the first in a batch."""
        return svg.board(self._game.to_positions(self.to_states()[:1])[0], game=self._game)

    def save_svg(self, filename: PathLike, **_style: Any) -> None:
        """Write `to_svg`."""
        write_atomically(filename, self.to_svg())


class Env(pgx.Env):  # type: ignore[misc]
    """One game, for `jax.vmap` to batch. Player 0 always starts.

    Args:
        game: A game, its name or a task.
        restarts: Begin a new game in the step that ends one, as pgx's `auto_reset` does.
        **options: The game's options. The other arguments are as in `mancala_env.make`.
    """

    def __init__(
        self,
        game: GameLike,
        restarts: bool = False,
        *,
        observation: str | None = None,
        start: str | None = None,
        reward: str | None = None,
        **options: Any,
    ) -> None:
        self._terms = terms = Terms(game, start, observation, reward, "forfeit", options)
        self.game, self.restarts = terms.game, flag("restarts", restarts)
        self._flags = stateless.DENSE * terms.dense | stateless.DEALT * terms.dealt
        # Inside XLA there is no way to say that a game cannot be dealt.
        batched.random_openings(self.game.rules, terms.dealt, 0, np.zeros(1, np.int64))
        self._plain, self._counter = self.game.counted(None), np.zeros(1, np.int64)
        self._wanted = stateless.wanted(self._plain, terms.encoding.name)
        self._call = self._by_handler() if jax.default_backend() == "cpu" else self._by_callback()
        if self.game.meter:
            _COUNTERS.append(self._counter)
            self.game.meter.follow(self._moves_made)

    id, num_players = ID, 2

    @property
    def version(self) -> str:
        """That of the rules."""
        return f"v{self.game.rules.version}"

    def init(self, key: Any) -> State:
        """A new game, which `key` deals if the start is dealt."""
        nothing = jnp.zeros(2 * FIELDS, jnp.int32), _bits(key), jnp.int32(0), False
        state = self._run(stateless.RESTARTS, jnp.int32(0), False, *nothing)
        return state.replace(terminated=jnp.bool_(False))  # type: ignore[no-any-return]

    def step(self, state: State, action: Any, key: Any = None) -> State:
        """Play `action`. A restart is dealt from the game's first key, and from `key` if given."""
        action = jnp.asarray(action)
        if not jnp.issubdtype(action.dtype, jnp.integer):
            raise IllegalActionError(f"An action must be an integer, not {action.dtype}.")
        if meter := self.game.meter:
            meter.start()
        mixes = key is not None and self.restarts and self._terms.dealt
        stream = state._stream ^ _bits(key) if mixes else state._stream
        if action.itemsize > 4:  # A huge action must not wrap round to a legal one.
            action = jnp.where((action >= 0) & (action < 99), action, 99)
        action = action.astype(jnp.int32)
        carried = state._position, stream, state._step_count, state.terminated
        after = self._run(stateless.RESTARTS * self.restarts, action, state.truncated, *carried)
        return after if self.restarts else after.replace(truncated=state.truncated)

    def from_states(self, states: ArrayLike) -> State:
        """A batch of games that begin at `states` [B, S], such as the roots of a search."""
        packed = packing.pack(self.game.rules, states)
        (seen, mask), size = self._terms.encoding.encode(packed), len(packed)
        carried = packed.view(np.int32), np.zeros((size, 2), np.int32), np.zeros(size, np.int32)
        paid = np.zeros((size, 2), np.float32), np.ones(size, np.float32)
        shown = np.zeros(size, np.bool_), seen, mask == 1, packed[:, PLAYER].astype(np.int32)
        return self._state(*map(jnp.asarray, (*carried, *shown, *paid)))

    def observe(self, state: State, player_id: Any = None) -> Any:
        """The mover's observation, or by a slow callback that of `player_id`."""
        return state.observation if player_id is None else super().observe(state, player_id)

    def _observe(self, state: State, player_id: Any) -> Any:
        def encode(position: Any, player: Any) -> Any:
            rows = packing.unpack(self.game.rules, _packed(position))
            packed = packing.pack(self.game.rules, rows, finished_ok=True)
            seen, _ = self._terms.encoding.encode(packed, (np.ravel(player) != 0).astype(np.int64))
            return seen.reshape(*np.shape(player), -1)

        given = state.observation, state._position, jnp.int32(player_id)
        return jax.pure_callback(encode, *given, vmap_method="broadcast_all")

    _init, _step = init, step

    def _run(self, flags: int, *given: Any) -> State:
        # Compiled code reads these as it expects them to lie, so nothing else may pass.
        arrays = [jnp.asarray(array) for array in given]
        for array, expected in zip(arrays, _for_jax(stateless.GIVEN), strict=True):
            if (array.shape, array.dtype) != (expected.shape, expected.dtype):
                raise InvalidArgumentError(
                    f"Expected one game's key, state and action, but found {array.dtype} of shape "
                    f"{array.shape}. For a batch, use jax.vmap(env.init) and jax.vmap(env.step)."
                )
        return self._state(*self._call(self._flags | flags, *arrays))

    def _state(self, position: Any, stream: Any, steps: Any, ended: Any, *rest: Any) -> State:
        seen, mask, player, rewards, sign = rest
        pgxs = player, seen, rewards, ended, jnp.zeros_like(ended), mask, steps
        return State(*pgxs, position, stream, sign, self._plain)

    def _by_handler(self) -> Callable[..., Any]:
        counted, name = bool(self.game.meter), _handler(self._plain, self._terms.encoding.name)
        call = jax.ffi.ffi_call(
            name, _for_jax(self._wanted), vmap_method="broadcast_all", has_side_effect=counted
        )
        counter = np.uint64(self._counter.ctypes.data * counted)
        return lambda flags, *given: call(*given, counter=counter, flags=np.int64(flags))

    def _by_callback(self) -> Callable[..., Any]:
        step = stateless.stepper(self._plain, self._terms.encoding.name)
        shapes = _for_jax(self._wanted)

        def on_the_host(flags: int, *given: Any) -> Any:
            axes = np.shape(given[0])
            made = [np.empty((*axes, *each.shape), each.dtype) for each in shapes]
            arrays = _viewed(map(np.array, given), stateless.GIVEN), _viewed(made, self._wanted)
            self._counter += step(flags, *arrays)
            return made

        return lambda flags, *given: jax.pure_callback(
            functools.partial(on_the_host, flags), shapes, *given, vmap_method="broadcast_all"
        )

    def _moves_made(self) -> int:
        jax.effects_barrier()  # JAX returns before it has run, so a loop would overspend.
        return int(self._counter[0])


make = Env


def _for_jax(buffers: xla.Buffers) -> list[Any]:
    """The shapes in which JAX holds these: an int64 as two int32, and a mask as booleans."""

    def held(kind: Any, shape: tuple[int, ...]) -> Any:
        if kind is np.int64:
            return jax.ShapeDtypeStruct((2 * int(np.prod(shape)),), np.int32)
        return jax.ShapeDtypeStruct(shape, np.bool_ if kind is np.int8 else kind)

    return [held(*buffer) for buffer in buffers]


def _viewed(arrays: Any, buffers: xla.Buffers) -> tuple[Any, ...]:
    """The inverse of `_for_jax`."""
    pairs = zip(arrays, buffers, strict=True)
    return tuple(array.ravel().view(kind).reshape(-1, *shape) for array, (kind, shape) in pairs)


def _packed(position: Any) -> Packed:
    return _viewed([np.array(position)], stateless.CARRIED[:1])[0]  # type: ignore[no-any-return]


def _bits(key: Any) -> Any:
    """Two int32 from a key of any kind."""
    words = jax.random.key_data(key).astype(jnp.int32)
    return words[..., :2] + words[..., 2:] if words.shape[-1] == 4 else words


def _handler(game: Game, observation: str) -> str:
    """The name under which XLA knows the step. It never forgets one."""
    if (game, observation) not in _HANDLERS:
        work = stateless.stepper(game, observation), type(game.rules)
        buffers = stateless.GIVEN, stateless.wanted(game, observation)
        address, name = xla.handler(*work, *buffers, _interface()), f"mancala_{len(_HANDLERS)}"
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), platform="cpu")
        _HANDLERS[game, observation] = name
    return _HANDLERS[game, observation]


def _interface() -> tuple[int, ...]:
    """The version of XLA's interface. With one that we do not know, a call could crash Python."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text(encoding="utf-8")
    version = tuple(map(int, re.findall(r"#define XLA_FFI_API_M(?:AJ|IN)OR (\d+)", header)))
    if version not in xla.KNOWN_VERSIONS:
        raise MancalaError(
            f"JAX {jax.__version__} has version {'.'.join(map(str, version))} of XLA's foreign "
            'function interface, which we do not know. Install "jax<0.11", or a newer mancala-env.'
        )
    return version
