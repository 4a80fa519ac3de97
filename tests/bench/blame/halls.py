"""Made-up halls as they are commissioned: a rack or a host at a time, from two suppliers, with GPUs in batches."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tests.bench.blame.fleets import Planted, named

WARM_SUPPLIER, COOL_SUPPLIER = "supplier1", "supplier0"


@dataclass(frozen=True)
class Hall:
    """What a hall is drawn from. Spreads and effects are in mK/W, and a pair is a range."""

    fault: str | None = None
    """plate_lot, gpu_lot, tim_lot or rack."""
    effect: tuple[float, float] = (3, 6)
    runs: str = "hall"
    """One run for the hall, for each rack or for each host."""
    design: tuple[float, float] = (0, 0)
    """How much warmer the second supplier's sound plates are."""
    racks: tuple[int, int] = (14, 24)
    layouts: tuple[tuple[int, int], ...] = ((4, 18), (4, 18), (8, 8))
    """GPUs per host and hosts per rack."""
    racks_per_lot: int | None = None
    """Each lot fills just so many racks. Otherwise lots have 100 to 220 plates."""
    plate: tuple[float, float] = (1.2, 1.6)
    host: tuple[float, float] = (0.3, 0.7)
    rack: tuple[float, float] = (0.2, 0.6)
    run: tuple[float, float] = (0, 0.4)
    lot: float = 0.35
    batch: float = 0.15
    """Between sound TIM lots, and between sound GPU lots."""
    unrecorded: tuple[str, ...] = ()


SENSOR_3_K_OFF = (3000 / 700, 3000 / 700)
KINDS = {
    "One run per rack, and a bad lot fills three racks": Hall(
        "plate_lot", runs="rack", racks_per_lot=3, racks=(18, 27)
    ),
    "One run per host, and a bad lot": Hall("plate_lot", runs="host"),
    "One supplier's sound design is warmer": Hall(design=(2, 3.5)),
    "The same, and one lot of the cooler design is bad": Hall("plate_lot", design=(2, 3.5)),
    "A hot batch of GPUs": Hall("gpu_lot"),
    "One run per rack, and one inlet sensor is 3 K off": Hall("rack", SENSOR_3_K_OFF, runs="rack"),
    "A bad TIM lot, and no TIM column (`undetermined`)": Hall("tim_lot", unrecorded=("tim_lot",)),
    "One run, and a bad lot": Hall("plate_lot"),
    "One run, and a bad TIM lot": Hall("tim_lot"),
    "One run per rack, and no fault": Hall(runs="rack"),
}
_BAD_LOT = Hall("plate_lot", runs="rack")
OTHER_KINDS = {
    "Runs differ by 1 K, and no fault": Hall(runs="rack", run=(1.43, 1.43)),
    "Runs differ by 1 K, and a lot adds 5 to 8 mK/W": replace(_BAD_LOT, run=(1.43, 1.43), effect=(5, 8)),
    "One run per host, runs differ by 1 K, and a bad lot": replace(_BAD_LOT, runs="host", run=(1.43, 1.43)),
    "Each lot fills one rack, and one sensor is 3 K off": Hall("rack", SENSOR_3_K_OFF, runs="rack", racks_per_lot=1),
    "Six to ten racks, and a bad lot": replace(_BAD_LOT, racks=(6, 10)),
    "No TIM or rack column, and a bad lot (`undetermined`)": replace(
        _BAD_LOT, unrecorded=("tim_lot", "rack", "gpu_lot")
    ),
    "One design is warmer, no supplier column, and no fault": Hall(design=(2, 5), unrecorded=("supplier",)),
    "GPUs spread by 6.6 K, and no fault": Hall(plate=(7, 7), host=(5, 5), rack=(3, 3), batch=1),
    "GPUs spread by 6.6 K, no TIM or rack column, and no fault": Hall(
        plate=(7, 7), host=(5, 5), rack=(3, 3), batch=1, unrecorded=("tim_lot", "rack", "gpu_lot")
    ),
}


def planted_hall(seed, hall, faults=1):
    rng = np.random.default_rng(seed)
    columns = _built(rng, hall)
    r = _sound_resistances(rng, hall, columns)
    planted = Planted(pl.DataFrame())
    if hall.design[1]:
        r += (columns["supplier"] == WARM_SUPPLIER) * rng.uniform(*hall.design)
        if "supplier" not in hall.unrecorded:
            planted.causes.append(("design", WARM_SUPPLIER))
    for value in _faulty(rng, hall, columns, faults):
        heated = columns[hall.fault] == value
        r += heated * rng.uniform(*hall.effect)
        lots, plates = np.unique(columns["plate_lot"][heated], return_counts=True)
        rack_is_lot = hall.fault == "rack" and hall.racks_per_lot == 1
        if rack_is_lot or ("tim_lot" in hall.unrecorded and hall.fault in ("tim_lot", "plate_lot")):
            planted.causes.append(("undetermined", str(lots[plates.argmax()])))
        else:
            planted.causes.append((hall.fault, str(value)))
        if hall.fault == "plate_lot":
            planted.lots_at_fault.add(str(value))
    planted.results = pl.DataFrame(columns | {"r_mk_per_w": r.round(2)}).drop(hall.unrecorded)
    return planted


def _in_batches(rng, size, smallest, largest):
    """Each item's batch. The first batch was opened before this hall."""
    sizes = rng.integers(smallest, largest + 1, size // smallest + 2)
    return np.repeat(np.arange(len(sizes)), sizes)[rng.integers(sizes[0]) :][:size]


def _built(rng, hall):
    slots, hosts_per_rack = hall.layouts[rng.integers(len(hall.layouts))]
    racks = int(rng.integers(hall.racks[0], hall.racks[1] + 1))
    racks -= racks % (hall.racks_per_lot or 1)
    size = racks * hosts_per_rack * slots
    host, slot = np.divmod(np.arange(size), slots)
    rack = host // hosts_per_rack
    if hall.racks_per_lot:
        lot = rack // hall.racks_per_lot
    else:
        reach = rng.uniform(15, 50) * (rng.random() < 0.5)  # in half of the halls two crates are open at a time
        lot = _in_batches(rng, size, 100, 220)[np.argsort(np.arange(size) + rng.normal(0, reach, size))]
    run = {"hall": 0 * host, "rack": rack, "host": host}[hall.runs]
    return {
        "run": named("run", run),
        "run_order": run,
        "rack": named("rack", rack),
        "host": named("node", host),
        "slot": slot,
        "gpu": named("G", np.arange(size)),
        "plate_serial": named("P", np.arange(size)),
        "supplier": named("supplier", lot % 2),
        "plate_lot": named("L", lot),
        "tim_lot": named("T", _in_batches(rng, size // slots, 64 // slots, 160 // slots)[host]),
        "gpu_lot": named("B", _in_batches(rng, size, 120, 240)),
    }


def _sound_resistances(rng, hall, columns):
    size = len(columns["slot"])
    r = rng.uniform(40, 52) + rng.uniform(*hall.plate) * rng.standard_t(5, size) * np.sqrt(3 / 5)
    r += columns["slot"] % 2 * rng.uniform(0, 2)
    spreads = {name: rng.uniform(*getattr(hall, name)) for name in ("host", "rack", "run")}
    for name, spread in (spreads | {"plate_lot": hall.lot, "tim_lot": hall.batch, "gpu_lot": hall.batch}).items():
        groups, member = np.unique(columns[name], return_inverse=True)
        r += rng.normal(0, spread, len(groups))[member]
    return r + (rng.random(size) < 1 / 150) * rng.uniform(8, 18, size)


def _faulty(rng, hall, columns, count):
    if hall.fault is None:
        return []
    names = columns[hall.fault]
    if hall.design[1]:
        names = names[columns["supplier"] == COOL_SUPPLIER]
    values, sizes = np.unique(names, return_counts=True)
    return rng.choice(values[sizes >= 64], count, replace=False)
