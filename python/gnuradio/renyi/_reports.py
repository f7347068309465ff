"""Results as PMT messages, for the Python blocks."""

import dataclasses
from typing import Any

import numpy as np
import pmt


def plain(value: Any) -> Any:
    """A Python or NumPy scalar as the PMT that a C++ block would send."""
    value = value.item() if isinstance(value, np.generic) else value
    return pmt.from_double(value) if isinstance(value, float) else pmt.to_pmt(value)


def report(result: Any, offset: int, **more: Any) -> Any:
    """A dict of one window's result (a dataclass, or None), its sample offset and `more`."""
    fields = dataclasses.fields(result) if result is not None else ()
    values = {field.name: getattr(result, field.name) for field in fields} | more
    message = pmt.dict_add(pmt.make_dict(), pmt.intern("offset"), pmt.from_uint64(offset))
    for key, value in values.items():
        message = pmt.dict_add(message, pmt.intern(key), plain(value))
    return message
