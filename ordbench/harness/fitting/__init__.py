"""One replicate: its rows, a method fitted to them, and the scores and estimates."""
