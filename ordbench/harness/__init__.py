"""Runs a study: settings, then fits in supervised workers, then the store."""
