"""The plan for the incoming inspection of one lot, and the serials to test."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl
from polars import col

from portal.model.config.spec import Sampling
from portal.model.rows import LotRow, rows_of
from portal.model.statuses import Inspection, RecordSource, Verdict
from portal.model.tables import LOT
from portal.model.text.name_keys import nearest
from portal.stats.sampling import draw, inspection_after
from portal.verdict.samples import switching_history
from portal.workspace.contents import Workspace


@dataclass(frozen=True)
class IncomingLot:
    supplier: str
    lot: str
    size: int
    history: list[bool]
    """Whether each earlier lot of this supplier and part was accepted. A hold does not count."""
    sample_history: dict[str, list[bool]]
    """The same for the samples of each characteristic that has a plan in the spec."""
    plans: dict[str, Sampling]
    """The spec's, by characteristic."""
    joining_runs: dict[str, str | None]
    """Of each shipped serial in the factory's records."""

    def history_of(self, characteristic: str | None) -> list[bool]:
        """None stands for a plan that is not in the spec. Such a plan switches by the verdicts of whole lots."""
        return self.history if characteristic is None else self.sample_history[characteristic]

    def inspection_of(self, characteristic: str | None) -> Inspection:
        return inspection_after(self.history_of(characteristic))

    def pull(self, size: int, seed: str = "") -> list[str]:
        """The draw does not depend on any result, so it stays the same once the re-tests are in."""
        return draw(self.joining_runs, size, f"{self.supplier}/{self.lot}/{seed}")


def incoming_lot(
    workspace: Workspace, lots: pl.DataFrame, units: pl.DataFrame, samples: pl.DataFrame, supplier: str, lot: str
) -> IncomingLot:
    """Raises LookupError, with the nearest name, for a supplier or lot that the workspace does not have."""
    own = lots.filter(supplier=supplier).sort("received", *LOT, nulls_last=True)
    if own.is_empty():
        raise _unknown(f"There is no supplier {supplier}.", supplier, lots["supplier"])
    position = own["lot"].index_of(lot)
    if position is None:
        raise _unknown(f"{supplier} has no lot {lot}.", lot, own["lot"])
    rows = rows_of(own, LotRow)
    row = rows[position]
    earlier = [other for other in rows[:position] if other["part"] == row["part"]]
    plans = {}
    if spec := workspace.specs.get((row["part"], row["revision"])):
        plans = {name: known.sampling for name, known in spec.characteristics.items() if known.sampling}
    recorded = workspace.records.filter(~col("superseded"), source=RecordSource.FACTORY, supplier=supplier, lot=lot)
    shipped = units.filter("shipped", supplier=supplier, lot=lot).join(recorded, on="serial", how="semi")
    runs = dict(shipped.select("serial", "joining_run").iter_rows())
    verdicts = [other["factory_verdict"] for other in earlier if other["received"]]
    accepted = [verdict == Verdict.ACCEPT for verdict in verdicts if verdict != Verdict.HOLD]
    before = lots.filter(col("lot").is_in([other["lot"] for other in earlier]), supplier=supplier)
    history = switching_history(before, samples)
    of_samples = {name: history[supplier, row["part"], name] for name in plans}
    return IncomingLot(supplier, lot, row["quantity"] or len(runs), accepted, of_samples, plans, runs)


def _unknown(message: str, name: str, known: pl.Series) -> LookupError:
    if near := nearest(name, known.drop_nulls().unique().sort()):
        return LookupError(f"{message} Did you mean {near}?")
    return LookupError(f"{message} `portal assess` lists the lots.")
