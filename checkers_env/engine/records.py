"""Records: structs that kernels share with NumPy, declared as annotated classes."""

from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bool = Annotated[bool, np.bool_]
Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Int32 = Annotated[int, np.int32]
Float32 = Annotated[float, np.float32]


def dtype_of(record: type) -> np.dtype[Any]:
    """The layout of a class whose fields are `int` or `Annotated[type, dtype]`.

    A kernel reads one element of such an array by attribute, so the class also serves as its type.
    """
    return np.dtype(
        [
            (name, get_args(hint)[1] if get_origin(hint) is Annotated else np.int64)
            for name, hint in get_type_hints(record, include_extras=True).items()
        ],
        align=True,
    )
