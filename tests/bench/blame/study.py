"""How often the planted cause of heat is named, and how often an innocent lot is blamed.

python -m tests.bench.blame.study [halls|targets|shapes|speed] [--fleets N] [--only WORDS] [--seed N] [--misses]
"""

import argparse
import time
from collections import Counter
from dataclasses import replace

from tests.bench.blame.fleets import FAULTS, SUPPLIER_FAULTS, Shape, outcome, planted_fleet, shared_findings
from tests.bench.blame.halls import KINDS, OTHER_KINDS, Hall, planted_hall

LARGE, SMALL = (4, 7), (2, 3)
ALONE = [(fault,) for fault in FAULTS]
BESIDE_TIM = [(fault, "tim_lot") for fault in SUPPLIER_FAULTS]
SHAPES = {
    "Lots of 200 to 400 plates": Shape(lot_sizes=(200, 400), gpus=(900, 1400)),
    "Lots of 24 to 48 plates": Shape(lot_sizes=(24, 48), run_sizes=(8, 14)),
    "Every host built from several lots": Shape(mixed=1),
    "Every host built from one lot, one TIM lot at a time": Shape(mixed=0, tim_lines=1),
    "Plates scatter by 2 mK/W": Shape(plate=(2, 2)),
    "Hosts scatter by 1.2 mK/W": Shape(host=(1.2, 1.2)),
    "Sound lots differ by 0.6 mK/W": Shape(lot=0.6),
    "Very heavy tails, one bad mount in 50": Shape(tails=3, bad_mounts=1 / 50),
    "Downstream slots up to 10 mK/W warmer": Shape(downstream=10),
    "A fifth of the genealogy and TIM lots blank": Shape(gaps=0.2),
    "TIM lots and racks not recorded": Shape(unrecorded=("tim_lot", "rack")),
    "96 to 200 GPUs": Shape(gpus=(96, 200), lot_sizes=(24, 64), tim_hosts=(3, 6), run_sizes=(8, 16)),
}


def counted(planted, number, misses):
    counts, findings = outcome(planted, shared_findings)
    if misses and (counts["named"] < counts["causes"] or counts["innocent"]):
        found = [(str(f["cause"]), f["value"], round(f["effect_mk_per_w"], 1)) for f in findings]
        print("INNOCENT" if counts["innocent"] else "missed", number, planted.causes, "found", found)
    return counts


def trial(plans, effect, shape, fleets, seed, misses=False):
    """Totals by plan, over `fleets` fleets that take the plans in turn."""
    totals = {plan: Counter() for plan in plans}
    for number in range(fleets):
        plan = plans[number % len(plans)]
        totals[plan].update(counted(planted_fleet([seed, len(plan), number], plan, effect, shape), number, misses))
    return totals


def chosen(rows, options):
    return {title: row for title, row in rows.items() if options.only.lower() in title.lower()}


def cells(counts):
    named = f"{counts['named'] / counts['causes']:.1%}" if counts["causes"] else "–"
    return f"{named} | {counts['innocent'] / counts['fleets']:.1%}"


def halls(options):
    print("| Hall | Halls | Right cause named | An innocent lot blamed |")
    together = Counter()
    for kind, (title, hall) in enumerate((KINDS | OTHER_KINDS).items()):
        if not chosen({title: hall}, options):
            continue
        counts = Counter()
        for number in range(options.fleets):
            counts.update(counted(planted_hall([options.seed, kind, number], hall), number, options.misses))
        print(f"| {title} | {counts['fleets']:,} | {cells(counts)} |", flush=True)
        if title in KINDS:
            together.update(counts)
    if together:
        print(f"| **The first ten together** | {together['fleets']:,} | {cells(together)} |")


def targets(options):
    print("| Fault | Fleets | Right cause named | An innocent lot blamed | Any finding not planted |")
    rows = {"adds 4-7 mK/W": (ALONE, LARGE), "adds 2-3 mK/W": (BESIDE_TIM, SMALL), "none": ([()], LARGE)}
    for title, (plans, effect) in chosen(rows, options).items():
        totals = trial(plans, effect, Shape(), options.fleets, options.seed, options.misses)
        parts = {" and ".join(plan): counts for plan, counts in totals.items() if plan}
        for name, counts in ({f"**{title}**": sum(totals.values(), Counter())} | parts).items():
            print(f"| {name} | {counts['fleets']:,} | {cells(counts)} | {counts['other'] / counts['fleets']:.1%} |")


def shapes(options):
    print("| Fleets | 4-7: named | innocent | 2-3: named | innocent | no fault: innocent |")
    for title, shape in chosen(SHAPES, options).items():
        rows = ((ALONE, LARGE), (BESIDE_TIM, SMALL), ([()], LARGE))
        totals = (trial(*row, shape, options.fleets, options.seed, options.misses) for row in rows)
        large, small, sound = (sum(each.values(), Counter()) for each in totals)
        print(f"| {title} | {cells(large)} | {cells(small)} | {sound['innocent'] / sound['fleets']:.1%} |", flush=True)


def speed(options):
    """The whole stage, with flags and lone GPUs."""
    print("| Fleet | GPUs | Runs | Planted causes named | An innocent lot blamed | CPU seconds |")
    by_rack = Hall("plate_lot", (4, 7), runs="rack", racks=(1400, 1400), design=(2, 3), layouts=((4, 18),))
    faults = (*SUPPLIER_FAULTS, "tim_lot", "host") * 10
    fleets = {
        "One run": lambda: planted_fleet(options.seed, faults, LARGE, Shape(gpus=(100_000, 100_000))),
        "One run per rack": lambda: planted_hall(options.seed, by_rack, 20),
        "One run per rack, no TIM column": lambda: planted_hall(
            options.seed, replace(by_rack, fault="gpu_lot", unrecorded=("tim_lot",)), 20
        ),
        "One run per host": lambda: planted_hall(options.seed, replace(by_rack, runs="host"), 20),
    }
    for title, make in chosen(fleets, options).items():
        planted = make()
        gpus = planted.gpus
        started = time.process_time()
        counts, _ = outcome(planted)
        spent = time.process_time() - started
        result = f"{counts['named']} of {counts['causes']} | {'yes' if counts['innocent'] else 'no'}"
        print(f"| {title} | {gpus.height:,} | {gpus['run'].n_unique():,} | {result} | {spent:.1f} |", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (halls, targets, shapes, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="targets", choices=studies)
    parser.add_argument("--fleets", type=int, default=1800, help="fleets per row")
    parser.add_argument("--only", default="", help="only the rows whose title holds these words")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--misses", action="store_true", help="print each fleet that went wrong")
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
