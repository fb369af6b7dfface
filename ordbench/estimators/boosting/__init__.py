"""Stacked boosting, on LightGBM."""
