"""Tests, intervals and effects for a fitted model."""
