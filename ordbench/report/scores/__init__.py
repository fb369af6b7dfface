"""The scores on each data set."""
