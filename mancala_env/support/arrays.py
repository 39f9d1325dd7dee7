"""Short names for the array types that appear in signatures."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.int8]

if TYPE_CHECKING:

    class PackedWord(np.signedinteger[Any]):
        """An int64 of `Packed`, which mypy thus tells from other arrays."""

    class ColumnWord(np.signedinteger[Any]):
        """An int64 of `Columns`."""

else:
    PackedWord = ColumnWord = np.int64

PositionRows = NDArray[np.int32]
"""The `states` that users see, [B, S]: the holes, 2 captured, player, quiet, owned and round."""

Packed = NDArray[PackedWord]
"""Valid positions as the engine stores them, [B, 8]. See `mancala_env.engine.storage`."""

Columns = NDArray[ColumnWord]
"""A block of games field by field, for vector instructions. See `mancala_env.engine.storage`."""
