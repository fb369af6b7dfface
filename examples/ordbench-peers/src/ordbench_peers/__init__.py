"""Other libraries' ordinal classifiers, as ordbench plugins."""
