"""The types of a result's fields: a plain value for one window, and an array for a batch."""

import numpy as np
from numpy.typing import NDArray

Floats = float | NDArray[np.float64]
Ints = int | NDArray[np.int64]
Bools = bool | NDArray[np.bool_]
Strings = str | NDArray[np.str_]
Names = tuple[str, ...] | NDArray[np.object_]
