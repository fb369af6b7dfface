"""Imported by the fork server, so that every worker starts with its libraries loaded."""

import gc
import importlib

gc.disable()  # collecting among the libraries' objects would be a quarter of the time
try:
    for module in ("pebble", "ordbench.harness.worker", "ordbench.estimators.base"):
        importlib.import_module(module)
finally:
    gc.freeze()  # nor should workers visit them, and so copy their pages
    gc.enable()
