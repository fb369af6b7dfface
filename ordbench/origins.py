"""Where plugins come from, in a form that another process can load. Importing this is cheap."""

from typing import NamedTuple


class Origin(NamedTuple):
    label: str
    target: str  # an importable "module" or "module:object", or a file's path
    is_file: bool = False


BUILT_IN = [
    Origin("built in", f"ordbench.plugins.{module}")
    for module in (
        "methods",
        "extensions",
        "baselines",
        "flexible",
        "latent",
        "violations",
        "families",
        "trials",
        "datasets",
        "metrics",
    )
]
