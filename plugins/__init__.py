"""The built-in plugins. They use nothing of ordbench that a third party cannot."""
