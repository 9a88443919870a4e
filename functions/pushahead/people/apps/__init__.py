"""What apps do for themselves, with Firebase's tokens and no API key."""
