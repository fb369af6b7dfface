"""Factorial designs: one measure across every scenario."""
