"""The pages for triggers."""
