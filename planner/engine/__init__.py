"""Rules and allocators. Pure: no I/O, no clock and no randomness."""
