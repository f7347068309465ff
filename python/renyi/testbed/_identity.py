"""A digest of a scenario or estimator that is the same in every process and on every run."""

import dataclasses
import functools
import hashlib
import json
import numbers
import pickle
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core

_MAX_DEPTH = 12


def digest(thing: Any, code: bool = True) -> str:
    """Hexadecimal digits that change with any value in `thing`.

    With `code` they also change when one of its functions is edited, though not when something that
    the function calls is.
    """

    def plain(x: Any, depth: int) -> Any:
        if x is None or isinstance(x, str):
            return x
        if isinstance(x, numbers.Number | np.bool_):
            return repr(complex(x))  # type: ignore[arg-type]
        parts = _parts(x, code) if depth < _MAX_DEPTH else []
        return [plain(part, depth + 1) for part in parts]

    return hashlib.sha256(json.dumps(plain(thing, 0)).encode()).hexdigest()[:32]


@functools.cache
def package_digest() -> str:
    """Hexadecimal digits that change with this package's Python or compiled code."""
    files = [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(_core.__file__)]
    return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])


def _parts(x: Any, code: bool) -> list:
    if isinstance(x, list | tuple):
        return list(x)
    if isinstance(x, np.ndarray):
        return [
            x.shape,
            x.tolist() if x.dtype == object else hashlib.sha256(x.tobytes()).hexdigest(),
        ]
    if isinstance(x, set | frozenset):
        return sorted(digest(member, code) for member in x)
    if isinstance(x, Mapping):
        return sorted(x.items(), key=lambda item: str(item[0]))
    if isinstance(x, functools.partial):
        return [x.func, x.args, x.keywords]
    if isinstance(x, types.MethodType):
        return [x.__func__, x.__self__]
    if isinstance(x, types.CodeType):
        return [x.co_code.hex(), x.co_consts, x.co_names]
    if isinstance(x, types.FunctionType):
        enclosed = [cell.cell_contents for cell in x.__closure__ or ()]
        return [x.__qualname__, x.__defaults__, x.__kwdefaults__, enclosed, code and x.__code__]
    if isinstance(x, type | types.ModuleType | types.BuiltinFunctionType | np.ufunc):
        return [x.__name__]
    methods = [getattr(type(x), name, None) for name in ("apply", "draw", "__call__") if code]
    if dataclasses.is_dataclass(x):
        return [type(x), methods, {f.name: getattr(x, f.name) for f in dataclasses.fields(x)}]
    return [type(x), methods, getattr(x, "__dict__", None) or (code and _opaque(x))]


def _opaque(x: Any) -> str:
    try:
        return pickle.dumps(x).hex()
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(x)  # with its address, so that it is taken for no other
