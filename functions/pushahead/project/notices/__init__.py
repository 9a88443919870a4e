"""Tells Slack and webhooks how a send went."""
