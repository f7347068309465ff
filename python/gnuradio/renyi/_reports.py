"""Results to and from PMT messages, for the Python blocks."""

import dataclasses
import math
from contextlib import suppress
from typing import Any

import numpy as np
import pmt

REPORT = pmt.intern("report")


def plain(value: Any) -> Any:
    """A Python or NumPy scalar as the PMT that a C++ block would send."""
    value = value.item() if isinstance(value, np.generic) else value
    return pmt.from_double(value) if isinstance(value, float) else pmt.to_pmt(value)


def report(result: Any, offset: int, **more: Any) -> Any:
    """A dict of one window's result (a dataclass, or None), its sample offset and `more`."""
    fields = dataclasses.fields(result) if result is not None else ()
    values = {field.name: getattr(result, field.name) for field in fields} | more
    message = pmt.dict_add(pmt.make_dict(), pmt.intern("offset"), pmt.from_uint64(offset))
    for key, value in reversed(values.items()):  # Each goes in at the front.
        message = pmt.dict_add(message, pmt.intern(key), plain(value))
    return message


def fields_of(message: Any) -> dict[str, Any]:
    """The fields of a report or of a PDU's metadata, less those that Python has no value for.

    A pair such as ("freq" . 1e3) is one field, and a bare number is the field `value`.
    """
    if pmt.is_number(message):
        return {"value": pmt.to_python(message)}
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        message = pmt.list1(message)
    elif pmt.is_pair(message) and pmt.is_uniform_vector(pmt.cdr(message)):
        message = pmt.car(message)
    fields = {}
    while pmt.is_pair(message):
        item, message = pmt.car(message), pmt.cdr(message)
        if pmt.is_pair(item) and pmt.is_symbol(key := pmt.car(item)):
            value = pmt.cdr(item)
            with suppress(ValueError):
                # Most are doubles, which `to_python` is slow to find.
                read = pmt.to_double if pmt.is_real(value) else pmt.to_python
                fields[pmt.symbol_to_string(key)] = read(value)
    return fields


def snr_fields_of(message: Any) -> dict[str, Any]:
    """As `fields_of`, with what `pdu_snr` adds, and a bare number, under a report's names."""
    fields = fields_of(message)
    names = {"snr_status": "status", "snr_std_db": "std_db"}
    if pmt.is_number(message):
        names = {"value": "snr_db"}
    if "snr_status" in fields:
        fields.setdefault("snr_db", math.nan)
    return fields | {new: fields[old] for old, new in names.items() if old in fields}
