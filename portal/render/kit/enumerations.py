"""The enumerations that templates compare with. A misspelt member raises, where a misspelt word would only be false."""

from portal.in_service.results import DriftPattern
from portal.model.complaints import (
    ComplaintOutcome,
    ComplaintSeverity,
    ComplaintStatus,
    CostKind,
    LineStatus,
    Mark,
    NextStep,
    Party,
)
from portal.model.decisions import DecisionAction
from portal.model.findings import Cause, Measure, Owner
from portal.model.material import Material
from portal.model.receipts import ReceiptKind
from portal.model.statuses import Inspection, RecordSource, Status, Verdict
from portal.score.results.defects import DefectBasis, EscapeStage

ENUMERATIONS = (
    *(Status, Verdict, RecordSource, Inspection, ReceiptKind, Material, DecisionAction),
    *(Cause, Owner, Measure, DriftPattern, DefectBasis, EscapeStage),
    *(ComplaintStatus, ComplaintOutcome, ComplaintSeverity, LineStatus, CostKind, Mark, NextStep, Party),
)
