"""How often the SNR estimator is sure and wrong, or refuses, on random links with impairments."""

import argparse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import renyi
from renyi import testbed
from renyi._executors import run_all
from renyi.testbed._cell import TOLERANCE_DB, confident_wrong
from renyi.testbed.results import markdown_table

CONSTELLATIONS = ("bpsk", "qpsk", "8psk", "16qam", "32apsk", "64qam", "256qam")
# A link this far below its working SNR is still worth a reading.
SLACK_DB = 3
WINDOWS_PER_TASK = 50


class Outcome(NamedTuple):
    wrong: bool
    refused: bool
    working: bool
    close: bool


def window(seed: int, index: int) -> tuple[testbed.ImpairedLink, NDArray, float]:
    """A window's link, its samples and its known-data SNR."""
    rng = np.random.default_rng([seed, index])
    link = testbed.RandomLinks(CONSTELLATIONS[index % len(CONSTELLATIONS)]).link(rng)
    drawn = link.draw(rng, 1)
    return link, drawn.samples[0][0], drawn.truth[0]


def judged(link: testbed.ImpairedLink, truth: float, result: renyi.SnrResult) -> Outcome:
    error = result.snr_db - truth
    return Outcome(
        wrong=bool(confident_wrong(error, result.std_db, result.ok)),
        refused=not result.ok,
        working=truth >= testbed.working_snr_db(link.constellation) - SLACK_DB,
        close=result.ok and abs(error) <= TOLERANCE_DB,
    )


def measure(seed: int, indices: range) -> list[tuple]:
    """Each window's index, link and truth, and its results with the name given and with auto."""
    rows = []
    for index in indices:
        link, x, truth = window(seed, index)
        rows.append((index, link, truth, renyi.snr(x, link.constellation), renyi.snr(x, "auto")))
    return rows


def shares(outcomes: list[Outcome]) -> list[str]:
    columns = (
        [one.wrong for one in outcomes],
        [one.refused for one in outcomes],
        [one.close for one in outcomes if one.working],
    )
    return [f"{np.mean(column):.1%}" if column else "" for column in columns]


def table(links: list[testbed.ImpairedLink], outcomes: list[Outcome]) -> str:
    groups: dict[str, list[Outcome]] = {
        name: [] for name in ("all", *testbed.IMPAIRMENTS, *CONSTELLATIONS)
    }
    for link, outcome in zip(links, outcomes, strict=True):
        for name in ("all", *link.levels, link.constellation):
            groups[name].append(outcome)
    rows = [
        [name, len(group), sum(one.working for one in group), *shares(group)]
        for name, group in groups.items()
    ]
    header = ["Links", "Windows", "Working", "Confident and wrong", "Refused"]
    return markdown_table([*header, "Working, and read within 1 dB"], rows)


def described(index: int, link: testbed.ImpairedLink, truth: float, result: renyi.SnrResult) -> str:
    levels = ", ".join(f"{name} {level:.0f} dBc" for name, level in link.levels.items())
    return (
        f"- {index}: {link.constellation} at {link.snr_db:.1f} dB, offset {link.offset:.3f}, "
        f"{levels}: {truth:.1f} dB read as {result.snr_db:.1f} ± {result.std_db:.2f}, "
        f"{result.constellation}, {result.status}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2800, help="windows in all (2800)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="processes (one per core)")
    parser.add_argument("--misses", action="store_true", help="list the windows that fall short")
    args = parser.parse_args()
    if args.trials < 1 or args.seed < 0:
        parser.error("--trials must be at least 1, and --seed at least 0")

    indices, rows = range(args.trials), []
    tasks = {
        str(first): (args.seed, indices[first : first + WINDOWS_PER_TASK])
        for first in indices[::WINDOWS_PER_TASK]
    }
    run_all(measure, tasks, lambda _, found: rows.extend(found), args.workers, None)
    _, links, truths, named, auto = zip(*sorted(rows), strict=True)
    for title, results in (("The constellation named", named), ("With `auto`", auto)):
        outcomes = list(map(judged, links, truths, results))
        print(f"## {title}\n\n{table(list(links), outcomes)}\n")
        if args.misses:
            for index, one in enumerate(outcomes):
                if one.wrong or (one.working and not one.close):
                    line = described(index, links[index], truths[index], results[index])
                    print(line + ", confident and wrong" * one.wrong)
            print()
    print(
        f"Windows of {links[0].n} symbols; one with two impairments counts under both. Confident "
        "and wrong is ok, and off the known-data value by over 1 dB plus three standard errors. "
        "Refused is any other status. A link is working if that value is no more than "
        f"{SLACK_DB} dB below its constellation's working SNR."
    )


if __name__ == "__main__":
    main()
