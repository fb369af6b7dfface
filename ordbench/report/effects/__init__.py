"""Bias, coverage, power and sample size, for the parameters that a study is about."""
