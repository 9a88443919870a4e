"""What waits for a second person, and the screen on which they decide."""
