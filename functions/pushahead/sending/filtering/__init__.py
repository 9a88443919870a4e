"""Decides what becomes of a shard's recipients before any of them is sent to."""
