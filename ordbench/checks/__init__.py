"""The contract checks. Each returns whether it applied, and raises if it fails."""
