"""Who may get a push."""
