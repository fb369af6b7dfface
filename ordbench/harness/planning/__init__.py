"""From a study's settings to its plan: what runs, on which data, under which keys."""
