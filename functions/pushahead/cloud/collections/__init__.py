"""Queries by collection, except those in `people/`. Each has its index in firestore.indexes.json."""
