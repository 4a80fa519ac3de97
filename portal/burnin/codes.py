"""Problems with a burn-in run. Those with reading its files are in read/telemetry/codes.py."""

from portal.model.problems import Code

CLUSTER_UNAVAILABLE = Code.error("cluster-unavailable", "The Dask scheduler or its workers cannot do the work.")
RUN_EMPTY = Code.error("run-empty", "A run has no log and no results.")
RUN_UNDATED = Code.warning("run-undated", "A run's date does not show whether another run or a remount came first.")

INLET_MISSING = Code.warning("inlet-missing", "GPUs have no inlet temperature, and so no R.")
INLET_DEAD = Code.warning("inlet-dead", "An inlet sensor has no possible reading, such as 0.0 throughout.")
INLET_MIXED = Code.warning(
    "inlet-mixed", "Inlet readings of one moment disagree, and nothing says which sensor gave each."
)
INLET_UNMATCHED = Code.warning("inlet-unmatched", "No inlet reading lies within 120 s of enough steady samples.")
INLET_TIME_ZONE = Code.warning(
    "inlet-time-zone", "The inlet log is hours off, or R depends on a time zone that is not given."
)
INLET_ZONE_UNCONFIRMED = Code.warning(
    "inlet-zone-unconfirmed", "R assumes that the clocks of two logs agree, which is not confirmed."
)
LOG_STALLED = Code.warning("log-stalled", "A GPU's readings stood still, as when an exporter has stalled.")
GPU_AMBIGUOUS = Code.warning("gpu-ambiguous", "Several GPUs have the same name, with nothing to tell them apart.")
GPU_UNMEASURED = Code.warning("gpu-unmeasured", "GPUs have too few steady samples, or no possible resistance.")
GPU_NO_SAMPLES = Code.warning("gpu-no-samples", "GPUs of the inventory have no samples.")
GPU_NOT_IN_INVENTORY = Code.warning("gpu-not-in-inventory", "GPUs were not in the inventory at the time of the run.")
PLATE_UNCLEAR = Code.warning(
    "plate-unclear", "It is unclear which plate a GPU had in a run, so the result counts for no plate."
)

SLOPE_ONLY = Code.note("slope-only", "A run has no inlet, and its GPUs are measured by steps in power.")
LOGS_JOINED = Code.note("logs-joined", "Logs that name no host were treated as one host's steps in power.")
RESULT_OVERRULED = Code.note(
    "result-overruled", "A GPU has samples and a ready result in one run. The samples are used."
)
