"""Who holds which values, and what is left to give."""
