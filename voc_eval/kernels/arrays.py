"""The array types that kernels take. The annotations are also the compiled signatures."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

# After the static type come the element type and the number of axes.
Bytes = Annotated[NDArray[np.uint8], "uint8", 1]
Flags = Annotated[NDArray[np.bool_], "bool", 1]
Codes = Annotated[NDArray[np.int8], "int8", 1]
Codes2D = Annotated[NDArray[np.int8], "int8", 2]
Codes3D = Annotated[NDArray[np.int8], "int8", 3]
Indices = Annotated[NDArray[np.int32], "int32", 1]
Indices2D = Annotated[NDArray[np.int32], "int32", 2]
Indices3D = Annotated[NDArray[np.int32], "int32", 3]
Longs = Annotated[NDArray[np.int64], "int64", 1]
Longs2D = Annotated[NDArray[np.int64], "int64", 2]
Words = Annotated[NDArray[np.uint64], "uint64", 1]
Floats = Annotated[NDArray[np.float64], "float64", 1]
Floats2D = Annotated[NDArray[np.float64], "float64", 2]
Floats3D = Annotated[NDArray[np.float64], "float64", 3]
