"""The contract checks. Each returns whether it applied, and raises if it fails."""


class Doubt(Exception):
    """A plugin does something that is probably a mistake, but that makes no result wrong."""
