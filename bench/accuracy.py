"""The SNR estimator against its Cramér-Rao bound, and against its rivals."""

import argparse
from typing import Any

import numpy as np

from renyi import testbed
from renyi.testbed.results import markdown_table

CONSTELLATIONS = ("qpsk", "8psk", "16qam", "16apsk", "32apsk", "64qam")
LEVELS_DB = (0, 5, 10, 15, 20, 30, 40)
RIVALS = {"em": "EM", "mer": "MER", "m2m4": "M2M4", "m6": "M6", "m8": "M8", "ks": "KS"}
# Constellation, Es/N0 and carrier offset.
CASES = (
    ("qpsk", 0, 0),
    ("qpsk", 10, 0),
    ("16qam", 5, 0),
    ("16qam", 10, 0),
    ("16qam", 30, 0),
    ("32apsk", 10, 0),
    ("32apsk", 15, 0),
    ("64qam", 20, 0),
    ("qpsk", 10, 0.01),
    ("16qam", 15, 0.01),
    ("32apsk", 10, 0.01),
    ("64qam", 25, 0.01),
)


def refusals(row: dict[str, Any]) -> str:
    """A note of the windows with no reading, which the error leaves out."""
    return f", {row['failed']} refused" if row["failed"] else ""


def grid_table(results: testbed.Results) -> str:
    rows = [
        [name]
        + [
            f"{row['mse_over_bound']:.2f} ({row['coverage']:.0%}){refusals(row)}"
            for row in results.where(constellation=name)
        ]
        for name in CONSTELLATIONS
    ]
    return markdown_table(["", *(f"{level} dB" for level in LEVELS_DB)], rows)


def against_the_bound(options: dict[str, Any]) -> None:
    results = testbed.sweep(
        testbed.Link(phase="any"),
        {
            "n": [500, 4096],
            "offset": [0, "any"],
            "renyi.refine": [True, False],
            "constellation": CONSTELLATIONS,
            "snr_db": LEVELS_DB,
        },
        ["renyi"],
        derived=lambda point: {"renyi.carrier_locked": point["offset"] == 0},
        **options,
    )
    print("## Mean squared error over the coherent bound (coverage of the 95% interval)\n")
    summary = []
    for n, offset, refine in dict.fromkeys(
        (row["n"], row["offset"], row["renyi.refine"]) for row in results
    ):
        part = results.where(n=n, offset=offset, **{"renyi.refine": refine})
        labels = [n, "any offset" if offset else "locked", "on" if refine else "off"]
        print("### {} symbols, {}, refinement {}\n".format(*labels))
        print(grid_table(part), end="\n\n")
        ratio, coverage = part["mse_over_bound"], part["coverage"]
        ratios = f"{np.exp(np.log(ratio).mean()):.2f}", f"{ratio.max():.2f}"
        shares = coverage.mean(), coverage.min(), part["flagged"].max()
        refused = part["failed"] / part["trials"]
        rare = refused.mean(), refused.max(), part["confident_wrong"].mean()
        percents = *(f"{share:.1%}" for share in shares), *(f"{share:.2%}" for share in rare)
        summary.append([*labels, *ratios, *percents])
    header = ["Symbols", "Carrier", "Refinement", "Geometric mean", "Worst"]
    header += ["Mean coverage", "Least", "Most not ok", "Refused", "Most", "Confident and wrong"]
    print("### Summary\n")
    print(markdown_table(header, summary), end="\n\n")


def shown(rmse: float) -> str:
    return f"{rmse:.2f}" if rmse < 10 else f"{rmse:.0f}"


def rival_cell(rival: dict[str, Any], ours: dict[str, Any]) -> str:
    text = shown(rival["rmse"])
    if float(text) >= float(shown(ours["rmse"])):
        return text
    return f"**{text}**" + ("†" if rival["rmse_high"] < ours["rmse_low"] else "")


def against_the_rivals(options: dict[str, Any]) -> None:
    results = testbed.sweep(
        lambda case: testbed.Link(*CASES[case][:2], n=500, offset=CASES[case][2]),
        {"case": range(len(CASES)), "thesis.lags": [1, 2, 4, 32, None]},
        ["renyi", *RIVALS, "thesis"],
        **options,
    )
    rows = []
    for case, (name, level, offset) in enumerate(CASES):
        ours, *rivals = (
            min(results.where(case=case, estimator=label), key=lambda row: row["rmse"])
            for label in results.distinct("estimator")
        )
        labels = [f"{name.upper()}, {level} dB", offset, shown(ours["bound"]), shown(ours["rmse"])]
        labels[-1] += refusals(ours)
        rows.append(labels + [rival_cell(rival, ours) for rival in rivals])
    print("## RMS error in dB\n")
    print(
        markdown_table(["Signal", "Offset", "Bound", "gr-renyi", *RIVALS.values(), "Thesis"], rows)
    )
    print(
        f"\n500 symbols, {options['trials']} trials per row, offset in cycles per symbol. gr-renyi "
        "runs with its defaults and is told nothing of the carrier. With no offset, EM and MER get "
        "the true phase. The thesis's estimator gets the best of 1, 2, 4, 32 and all lags. Bold "
        "marks a rival that beats gr-renyi, and † one whose 95% interval is wholly below ours."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="windows per cell (400)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="processes (one per core)")
    parser.add_argument("--only", choices=("bound", "rivals"), help="print one part")
    options = vars(parser.parse_args())
    only = options.pop("only")
    if only != "rivals":
        against_the_bound(options)
    if only != "bound":
        against_the_rivals(options)


if __name__ == "__main__":
    main()
