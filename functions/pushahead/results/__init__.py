"""What became of each push, and what one person was sent."""
