"""The comparison across data sets."""
