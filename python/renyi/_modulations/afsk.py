"""The tones by which AFSK is known."""

_STANDARD_TONES = ((1200, 2200), (1200, 2400), (2165, 3970), (2400, 4800))
"""In Hz. Only a discriminator gives them back as they were sent, since SSB shifts them."""
_TONE_ERROR, _SHIFT_ERROR = 0.05, 0.3
"""How far the middle of two tones and their distance may seem to be from the standard."""


def are_standard(low: float, high: float) -> bool:
    """Whether two tones, in Hz, are those of a standard modem."""
    return any(
        abs((low + high) / (a + b) - 1) < _TONE_ERROR
        and abs((high - low) / (b - a) - 1) < _SHIFT_ERROR
        for a, b in _STANDARD_TONES
    )
