"""The words for how a fit ended, and for why an estimate is missing."""

OK = "ok"
SEPARATED = "separated"
NOT_CONVERGED = "not_converged"
SKIPPED = "skipped"
ERROR = "error"
TIMEOUT = "timeout"
CRASHED = "crashed"

COMPLETED = (OK, SEPARATED, NOT_CONVERGED)  # the fit gave a model; from best to worst
FAILED = (ERROR, TIMEOUT, CRASHED)
STATUSES = (*COMPLETED, SKIPPED, *FAILED)
RESCORED = "rescored"  # what progress counts in place of a status, if no new fit was needed

ALIASED = "aliased"  # its column is constant, or collinear with others
DIVERGED = "diverged"
ABSENT_CLASS = "absent_class"  # a class next to its cutpoint has no training row
NOT_REPORTED = "not_reported"  # the fit failed, or the method gave no value

# Stored estimates hold a position in this tuple, so add to its end only.
REASONS = ("", ALIASED, DIVERGED, ABSENT_CLASS, NOT_CONVERGED, NOT_REPORTED)
