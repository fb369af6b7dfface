"""Tables and conclusions, as functions of a stored study. Nothing here draws or prints."""
