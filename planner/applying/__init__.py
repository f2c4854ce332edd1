"""Carrying plans out: the provider protocol, saved plans and the executor."""
