"""Splits that come with the data: a test file, or a folder of partitions."""
