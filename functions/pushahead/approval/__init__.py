"""A second person approves a push or a schedule that may reach many."""
