"""Uploads of any size. Only `commands` is quick to import, so it imports the others when a command runs."""
