"""A study as plain values: its settings, its plan, and the job that workers are given."""
