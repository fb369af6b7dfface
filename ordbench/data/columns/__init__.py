"""The rules for understanding columns, which are the same for every format."""
