"""Hands SciPy's BLAS and LAPACK to the core, which calls `install` as it is imported."""

import ctypes
from collections.abc import Callable
from typing import Any

from scipy.linalg import cython_blas, cython_lapack

# Each build's (get, set) for its thread count. Accelerate has none, and needs none.
_THREAD_CONTROLS = (
    ("scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"),
    ("openblas_get_num_threads", "openblas_set_num_threads"),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
)


def install(use_capsules: Callable[[dict[str, Any], int, int], None]) -> None:
    # A symbol is also sought in the libraries that a module links, so this finds SciPy's own BLAS.
    library = ctypes.CDLL(cython_blas.__file__)
    names = next((pair for pair in _THREAD_CONTROLS if hasattr(library, pair[0])), ())
    getter, setter = [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in names] or (0, 0)
    use_capsules({**cython_blas.__pyx_capi__, **cython_lapack.__pyx_capi__}, getter, setter)
