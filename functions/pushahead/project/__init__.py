"""What holds for the whole deployment: its settings, its callers, the history of changes, and notices to the team."""
