"""A diagnosis in sentences."""

from .result import EVENTS, TERMS, Diagnosis, Term

_MINOR_DB = 0.5
"""A gain that is hardly worth a repair."""


def _listed(values: tuple[float, ...], form: str, unit: str, most: int = 3) -> str:
    return ", ".join(format(value, form) for value in values[:most]) + unit


def details(name: str, term: Term, in_hz: bool) -> str:
    """A term's own figures."""
    figures, unit = term.figures, " Hz" if in_hz else " cycles per symbol"
    if name == "isi" and figures.get("delays"):
        plural = "s" * (len(term.delays) > 1 or abs(term.delays[0]) > 1)
        delays = _listed(term.delays, "+d", f" symbol{plural}")
        paths = "paths" if len(term.delays) > 1 else "a path"
        return f"{paths} at {delays}, of {_listed(term.levels_db, '.1f', ' dB')}"
    if name in ("tones", "interference") and figures.get("frequencies"):
        return "at " + _listed(term.frequencies, ".0f" if in_hz else "+.4f", unit)
    forms = {
        "iq_imbalance": "image rejection {image_rejection_db:.1f} dB, at {end} end"
        if figures.get("end") == "either"
        else "image rejection {image_rejection_db:.1f} dB, in the {end}",
        "compression": "AM/AM {am_am_db:+.2f} dB, AM/PM {am_pm_deg:+.1f} degrees",
        "phase_noise": "{rms_deg:.1f} degrees RMS",
        "fading": "{depth_db:.1f} dB from peak to trough",
        "impulses": "{count} symbols struck, or {rate:.2%}",
    }
    try:
        return forms.get(name, "").format(**figures)
    except KeyError:  # Among merged points, a term has only its level.
        return ""


def summary_of(found: Diagnosis, in_hz: bool) -> str:
    """What limits the link, and what removing that would gain."""
    name, terms = found.limiting, found.terms
    if name in EVENTS:
        count = found.slips
        what = "symbol clock or the carrier" if name == "dropped_samples" else "carrier's phase"
        return (
            f"{EVENTS[name].capitalize()} limit this link: the {what} jumps "
            f"{count} time{'s' * int(count > 1)}, and each jump can cost a frame. "
            f"In between, the SNR is {found.snr_db:.1f} dB."
        )

    def named(name: str) -> str:
        figures = details(name, terms[name], in_hz)
        return TERMS[name] + f" ({figures})" * bool(figures)

    if name != "noise":
        gain = f"would gain {terms[name].gain_db:.1f} dB, from a MER of {found.mer_db:.1f} dB"
        if name == "isi":
            gain += f", and an equaliser gains {found.equalized_snr_db - found.snr_db:.1f} dB"
        if name == "impulses":
            gain += ", and spare the symbols that they destroy"
        them = "them" if name in ("tones", "impulses") else "it"
        return f"This link is limited by {named(name)}. Removing {them} {gain}."
    first = (
        f"This link is limited by noise, which alone gives an SNR of {found.thermal_snr_db:.1f} dB."
    )
    others = [n for n, term in terms.items() if term.detected and n != "noise"]
    if not others and len(terms) < len(TERMS):
        return first + " Only noise and interference can be measured in this modulation."
    if not others:
        return first + " Nothing else shows, so only more signal or less noise will help."
    worst = max(others, key=lambda n: terms[n].level_db)
    only = "only " * (terms[worst].gain_db < _MINOR_DB)
    return (
        first + f" Removing the next cause, {named(worst)}, "
        f"would gain {only}{terms[worst].gain_db:.1f} dB."
    )
