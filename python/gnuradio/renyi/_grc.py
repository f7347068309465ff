"""GRC parameters as C++, for the blocks' `cpp_templates`."""

import json
from typing import Any

import numpy as np

from renyi._constellations import weighted

_CONSTANTS = ("True", "False", "None")


def cpp(parameter: Any) -> str:
    """A variable by its name, so that it can change, and anything else by its value."""
    return str(parameter) if _is_variable(parameter) else _literal(parameter())


def cpp_candidates(constellation: Any, probabilities: Any = None) -> str:
    """The first argument of an SNR block."""
    if _is_variable(constellation):
        first = str(constellation)
    elif isinstance(given := weighted(constellation()), str):
        first = f"std::string({_literal(given)})"
    else:
        first = f"std::vector<std::complex<double>>{_literal(given.points)}"
    second = "{}" if probabilities is None else cpp(probabilities)
    return f"gr::renyi::candidates({first}, {second})"


def _is_variable(parameter: Any) -> bool:
    return str(parameter).isidentifier() and str(parameter) not in _CONSTANTS


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, complex):
        value = [value.real, value.imag]
    if value is None or isinstance(value, list | tuple | range):
        return "{" + ", ".join(map(_literal, value or ())) + "}"
    return json.dumps(value, ensure_ascii=False)
