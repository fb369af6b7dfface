"""`python -m ordbench`."""

from ordbench.cli import console

if __name__ == "__main__":
    console()
