"""Users' tables: reading them, understanding their columns, splitting and encoding."""
