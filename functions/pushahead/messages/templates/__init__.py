"""Personal text: a message in Liquid, filled with each recipient's own values."""
