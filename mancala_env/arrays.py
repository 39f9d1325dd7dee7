"""Short names for the array types that appear in signatures."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.int8]

States = NDArray[np.int32]
"""Positions as users see them, [B, 18]: 12 holes, 2 captured, player, quiet, owned, round."""

Packed = NDArray[np.int64]
"""Valid positions as the kernel keeps them, [B, 8]. See `mancala_env.rules.state`."""
