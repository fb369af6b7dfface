"""The modules that the fork server imports once for all workers. Importing this is cheap."""

from ordbench.origins import BUILT_IN

PRELOAD = ("ordbench.harness.fitting.fitter", *(origin.target for origin in BUILT_IN))
