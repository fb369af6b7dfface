"""Every built-in method, as the registry lists them."""

from ordbench import tracking

METHODS = tracking.methods("built in")


class Speed(tracking.Speed):
    params = METHODS


class Memory(tracking.Memory):
    params = METHODS


class Quality(tracking.Quality):
    params = METHODS
