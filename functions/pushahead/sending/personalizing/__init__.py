"""Gives each recipient their own text, when the booking is a template."""
