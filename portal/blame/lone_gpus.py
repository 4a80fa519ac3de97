"""Hot GPUs that no shared cause explains: each counts as a bad mount until a reseat shows otherwise."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from portal.blame.draft import MEASURE_NOUNS, Finding, Member, concerning, finding_id, heat, signed, sized
from portal.burnin.peers import OVER_THE_LIMIT_BY, USUAL_POWER_W
from portal.model.findings import Cause, Measure, Owner
from portal.model.rows import rows_of
from portal.model.text.numbers import counted

# A host whose other GPUs have a median z above this is hot as a whole.
_HOT_HOST_Z = 2.0
# A GPU over the spec's limit whose z is no higher than this is like its peers, and a reseat will not cure it.
_APART_Z = 2.5

# A GPU that began below this and is hot now has changed in service.
_NORMAL_Z = 2.0

_R = pl.col("value")  # the resistance or the slope, whichever z_adjusted is of
_Z = pl.col("z_adjusted")


class _Result(Member):
    run: str
    peers: str | None
    power_w: float | None
    r_mk_per_w: float | None
    max_mk_per_w: float | None


class _Gpu(_Result):
    """A hot GPU. The figures of its peers are set whenever `z_adjusted` is."""

    host: str | None
    slot: str | None
    gpu: str | None
    integrator: str | None
    torque: float | None
    throttled: bool
    measure: str
    value: float | None
    z_adjusted: float | None
    z_limit: float
    excess: float
    scale: float
    shared_heat: float
    in_supplier_finding: bool
    gpu_measured_later: bool
    plate_measured_later: bool
    # From `_with_neighbours`
    over_limit: bool | None
    unexplained: bool
    usual_torque: float
    lot_z: float
    lot_size: int
    host_z: float | None
    host_size: int
    hot_host: bool
    # From `_with_history`
    run_before: str | None
    r_before: float | None
    still_hot: bool | None
    hot_with_other_plate: bool | None
    normal_run: str | None
    normal_r: float | None
    next_plate_hot: bool | None
    next_run: str | None
    next_hot: bool | None
    next_swapped: bool | None
    next_remounted: bool | None


def lone_findings(gpus: pl.DataFrame) -> Iterator[Finding]:
    """`gpus` is in run order, with the working columns of `findings.explain`."""
    gpus = _with_history(_with_neighbours(gpus))
    for gpu in rows_of(gpus.filter("hot"), _Gpu):
        if gpu["still_hot"]:
            yield _plate(gpu)
        elif gpu["unexplained"] and not gpu["in_supplier_finding"]:
            yield _lone(gpu)
    ordinary = pl.col("flagged") & ~pl.col("hot") & (pl.col("shared_heat") == 0) & ~pl.col("in_supplier_finding")
    for alike in gpus.filter(ordinary).partition_by("cohort", "generation"):
        yield _over_the_limit(alike)


def _with_neighbours(gpus: pl.DataFrame) -> pl.DataFrame:
    left = _Z - pl.col("shared_heat") / pl.col("scale")
    over = OVER_THE_LIMIT_BY > 0
    apart = (_Z > _APART_Z).fill_null(over.mean().over("cohort") <= 0.5)
    gpus = gpus.with_row_index("index").with_columns(
        over_limit=over,
        hot=pl.col("flagged") & (pl.col("throttled") | (pl.col("z_limit") < _Z) | (over & apart)).fill_null(False),
        unexplained=(pl.col("shared_heat") == 0) | (left > pl.col("z_limit")).fill_null(False),
        usual_torque=pl.col("torque").median().over("integrator"),
        lot_z=_Z.median().over("cohort", "supplier", "plate_lot"),
        lot_size=_Z.count().over("cohort", "supplier", "plate_lot"),
    )
    # A re-run may hold one GPU of a host, so each neighbour counts with its latest result up to then.
    neighbours = (
        gpus.filter("hot")
        .select("index", "host", "position", "run_order")
        .join(gpus.filter(_R.is_not_null()).select("host", "position", "run_order", _Z, "flagged"), on="host")
        .filter(pl.col("position") != pl.col("position_right"), pl.col("run_order_right") <= pl.col("run_order"))
        .sort("run_order_right")
        .unique(["index", "position_right"], keep="last")
        .group_by("index")
        .agg(host_z=_Z.median(), host_flagged=pl.col("flagged").mean(), host_size=pl.len())
    )
    hot_host = (pl.col("host_z") > _HOT_HOST_Z).fill_null(pl.col("host_flagged") > 0.5).fill_null(False)
    return gpus.join(neighbours, on="index", how="left", maintain_order="left").with_columns(hot_host=hot_host)


def _with_history(gpus: pl.DataFrame) -> pl.DataFrame:
    """What became of each plate and each GPU before and after this run."""
    hot = gpus.filter("hot")
    concerned = pl.col("plate").is_in(hot["plate"].implode()) | pl.col("position").is_in(hot["position"].implode())
    own = pl.col("hot") & pl.col("unexplained") & ~pl.col("hot_host")
    mount = pl.struct("position", "installed_at")
    remounted = (mount != mount.shift()).over("plate").fill_null(True)
    results = (
        gpus.filter(concerned, "result")
        .with_columns(own=own, remounted=remounted)
        .with_columns(mounting=pl.col("remounted").cum_sum().over("plate"))
        .with_columns(own_before=pl.col("own").shift().over("plate"), run_before=pl.col("run").shift().over("plate"))
        .with_columns(r_before=_R.shift().over("plate"))
        .with_columns(pl.col("own_before", "run_before", "r_before").first().over("plate", "mounting"))
    )
    normal_at_first = (_Z.first() < _NORMAL_Z).over("plate", "mounting") & ~pl.col("remounted")
    history = results.select(
        "index",
        "run_before",
        "r_before",
        still_hot=pl.col("own_before").fill_null(False)
        & pl.col("own").cum_min().over("plate", "mounting")
        & pl.col("plate_serial").is_not_null(),
        hot_with_other_plate=(pl.col("hot").shift() & (pl.col("plate") != pl.col("plate").shift())).over("position"),
        normal_run=pl.when(normal_at_first).then(pl.col("run").first().over("plate", "mounting")),
        normal_r=_R.first().over("plate", "mounting"),
        # If the plate was only ever here, and the next plate is hot too, the heat is not the plate's.
        next_plate_hot=(pl.col("position").n_unique().over("plate") == 1)
        & ((pl.col("plate") != pl.col("plate").last()) & pl.col("own").cum_min(reverse=True)).over("position"),
        next_run=pl.col("run").shift(-1).over("position"),
        next_hot=pl.col("flagged").shift(-1).over("position"),
        next_swapped=(pl.col("plate") != pl.col("plate").shift(-1)).over("position"),
        next_remounted=pl.col("installed_at").ne_missing(pl.col("installed_at").shift(-1)).over("position"),
    )
    return gpus.join(history, on="index", how="left", maintain_order="left")


def _effect(gpu: _Gpu) -> tuple[Finding, str]:
    """The effect, and how to say it."""
    if gpu["value"] is None:
        return {}, "throttled for heat"
    if gpu["z_adjusted"] is None:
        throttled = " and throttled for heat" if gpu["throttled"] else ""
        return {}, f"reads {gpu['value']:.1f} mK/W{throttled}"
    effect = gpu["excess"] - gpu["shared_heat"]
    kelvin = 1000 / (gpu["power_w"] or USUAL_POWER_W)
    if gpu["throttled"] and gpu["z_adjusted"] <= _APART_Z:
        return sized(effect, gpu["scale"], kelvin), "throttled for heat, though its resistance is ordinary"
    return sized(effect, gpu["scale"], kelvin), f"runs {heat(effect, kelvin)} above normal"


def _evidence(gpu: _Gpu) -> Iterator[str]:
    if gpu["z_adjusted"] is not None:
        yield (
            f"Its {MEASURE_NOUNS[gpu['measure']]} is {gpu['value']:.1f} mK/W, {gpu['z_adjusted']:.1f} standard "
            f"deviations above its peers; the limit is {gpu['z_limit']:g}."
        )
    elif gpu["value"] is not None:
        yield "Too few GPUs like it have been measured to compare it with."
    if gpu["shared_heat"]:
        yield f"Another finding accounts for {gpu['shared_heat']:.1f} mK/W of its heat. This is on top of that."
    if gpu["over_limit"]:
        yield f"It is over the spec's limit of {gpu['max_mk_per_w']:g} mK/W."
    if gpu["throttled"]:
        yield "It throttled for heat."


def _host_ruled_out(gpu: _Gpu) -> list[str]:
    if gpu["host_z"] is None or gpu["hot_host"]:
        return []
    others = counted(gpu["host_size"], "other GPU is", "other GPUs are")
    return [f"The host: its {others} {signed(gpu['host_z'] * (gpu['scale'] or 0))} mK/W from normal."]


def _lone(gpu: _Gpu) -> Finding:
    effect, how = _effect(gpu)
    evidence = list(_evidence(gpu))
    ruled_out = _host_ruled_out(gpu)
    if gpu["plate_lot"] and gpu["lot_size"] >= 5 and gpu["lot_z"] < 1 and gpu["scale"]:
        usual = signed(gpu["lot_z"] * gpu["scale"])
        ruled_out.append(f"The plate lot: the median of its {gpu['lot_size']:,} results is {usual} mK/W from normal.")
    if gpu["torque"] is not None and abs(gpu["torque"] - gpu["usual_torque"]) > 0.1 * abs(gpu["usual_torque"]):
        evidence.append(f"Its recorded torque is {gpu['torque']:g}, where {gpu['usual_torque']:g} is usual.")
    action = "Reseat the plate with fresh TIM at the right torque, record that in the inventory, and measure again."
    if gpu["normal_run"]:
        evidence.append(f"It read {gpu['normal_r']:.1f} mK/W in run {gpu['normal_run']}, on the same mount.")
        action = f"It has risen in service: check its flow and look for fouling, or TIM that has pumped out. {action}"
    if gpu["hot_host"] and not gpu["shared_heat"]:
        evidence.append("The other GPUs of its host are warm too.")
        action = f"Check the host's inlet sensor and flow first. {action}"
    if gpu["hot_with_other_plate"]:
        evidence.append("This GPU was hot with its previous plate too.")
        action = "A new plate did not cure it: check this position's coolant feed, and the GPU's own lid and sensor."
    if gpu["next_run"] is not None:
        action = "None: a later run has measured it again."
    where = ", ".join(filter(None, (gpu["host"], gpu["slot"] and f"slot {gpu['slot']}")))
    name = _gpu_name(gpu)
    if where:
        name += f" ({where})"
    finding = Finding(
        id=finding_id(gpu["run"], Cause.LONE, gpu["host"], gpu["slot"], gpu["gpu"]),
        run=gpu["run"],
        cause=Cause.LONE,
        measure=gpu["measure"],
        value=gpu["gpu"] or where or gpu["plate_serial"] or "",
        owner=Owner.ASSEMBLY,
        owner_name=gpu["integrator"],
        slots=[],
        summary=f"{name} {how}, on its own.{_outcome(gpu)}",
        next_action=action,
        evidence=evidence,
        ruled_out=ruled_out,
        current=not (gpu["gpu_measured_later"] or gpu["plate_measured_later"]),
    )
    return concerning([gpu]) | effect | finding


def _gpu_name(gpu: _Gpu) -> str:
    name = gpu["gpu"]
    if name is not None:
        return name if name.startswith("GPU") else f"GPU {name}"
    if gpu["plate_serial"]:
        return f"The GPU under plate {gpu['plate_serial']}"
    return "A GPU"


def _outcome(gpu: _Gpu) -> str:
    run = gpu["next_run"]
    if run is None:
        return ""
    change = None
    if gpu["next_swapped"]:
        change = "a new plate"
    elif gpu["next_remounted"]:
        change = "a reseat"
    if gpu["next_hot"] and change:
        return f" Still hot in run {run} after {change}."
    if gpu["next_hot"]:
        return f" Still hot in run {run}."
    if change:
        return f" Cured by {change}, as run {run} shows."
    return f" Normal in run {run}."


def _plate(gpu: _Gpu) -> Finding:
    effect, how = _effect(gpu)
    serial = gpu["plate_serial"] or ""
    summary = f"Plate {serial} is still hot after a reseat: its GPU {how}."
    if gpu["next_plate_hot"]:
        summary += " The plate that took its place is hot too, so the heat is not this plate's."
    before = f"run {gpu['run_before']}"
    if gpu["r_before"] is not None:
        before += f" ({gpu['r_before']:.1f} mK/W)"
    # Only the id of a finding that a later run has replaced depends on its own run. The current one keeps its id.
    own_run = gpu["plate_measured_later"] and gpu["run"]
    finding = Finding(
        id=finding_id(gpu["run_before"], Cause.PLATE, gpu["supplier"], serial, own_run),
        run=gpu["run"],
        cause=Cause.PLATE,
        measure=gpu["measure"],
        value=serial,
        owner=Owner.SUPPLIER,
        owner_name=gpu["supplier"],
        slots=[],
        summary=summary,
        next_action="Replace the plate, quarantine it, and send it back for a thermal test and sectioning.",
        evidence=list(_evidence(gpu)),
        ruled_out=[f"A bad mount: it was hot in {before}, was remounted, and is hot again.", *_host_ruled_out(gpu)],
        current=not (gpu["plate_measured_later"] or gpu["next_plate_hot"]),
    )
    return concerning([gpu]) | effect | finding


def _over_the_limit(gpus: pl.DataFrame) -> Finding:
    results = rows_of(gpus, _Result)
    first = results[0]
    excess = gpus.select(OVER_THE_LIMIT_BY).to_series().to_numpy()
    mean = float(excess.mean())
    error = float(excess.std()) / len(excess) ** 0.5
    kelvin = 1000 / (first["power_w"] or USUAL_POWER_W)
    finding = Finding(
        id=finding_id(first["run"], "over the limit", first["peers"]),
        run=results[-1]["run"],
        cause=Cause.UNDETERMINED,
        measure=Measure.SLOPE if first["r_mk_per_w"] is None else Measure.RESISTANCE,
        value="over the limit, yet like their peers",
        owner=Owner.UNDETERMINED,
        slots=[],
        summary=f"{counted(gpus.height, 'GPU')} over the spec's limit by {heat(mean, kelvin)} on average, without "
        "standing out from their peers. The plate's design, the coolant flow and the inlet sensor could each do that. "
        "This counts against nobody.",
        next_action="Check the inlet sensor and the flow per plate. Then mount a plate of known resistance in one of "
        "these places: if it reads as high, the cause is the facility's.",
        evidence=[f"The limit is {first['max_mk_per_w']:g} mK/W."],
        ruled_out=[],
        current=not gpus["gpu_measured_later"].all(),
    )
    return concerning(results) | sized(mean, error, kelvin) | finding
