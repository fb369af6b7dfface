"""The recovery of simulated parameters."""
