"""Runs tasks in supervised processes, here or on a cluster. It knows nothing of fits."""
