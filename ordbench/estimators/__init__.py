"""Ordinal classifiers on the compiled kernel, with the scikit-learn interface."""
