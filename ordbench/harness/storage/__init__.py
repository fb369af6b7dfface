"""The results folder: the store, its formats, and the files written beside it."""
