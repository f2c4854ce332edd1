"""The kinds that ask for addresses."""
