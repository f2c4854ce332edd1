"""A ledger as one JSON file: writing it, reading it and restoring from it."""
