"""Giving out IP addresses and MACs: held ones first, then explicit ones, then automatic ones."""
