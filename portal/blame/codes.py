"""What keeps the heat from being explained."""

from portal.model.problems import Code

TOO_FEW_GPUS = Code("too-few-gpus", "note", "A run has too few comparable GPUs to look for a common cause of heat.")
NO_OTHER_LOT = Code(
    "no-other-lot", "note", "A run's plates are all of one lot, so the lot has nothing to be compared with."
)
