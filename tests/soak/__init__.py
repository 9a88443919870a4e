"""Seeded histories of users and faults, run through the local cloud and checked against the guarantees."""
