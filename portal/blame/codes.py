"""What keeps the heat from being explained."""

from portal.model.problems import Code

TOO_FEW_GPUS = Code.note("too-few-gpus", "Too few GPUs can be compared to look for a common cause of heat.")
NO_OTHER_LOT = Code.note(
    "no-other-lot", "The comparable plates are all of one lot, so it has nothing to be compared with."
)
