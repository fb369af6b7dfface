"""Every built-in method, as the registry lists them."""

from ordbench import tracking

METHODS = tracking.methods("built in")


class Speed(tracking.Speed):
    params = tuple(name for name in METHODS if name != "class-prior")  # too brief to time


class Memory(tracking.Memory):
    params = METHODS


class Quality(tracking.Quality):
    params = METHODS
