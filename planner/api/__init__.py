"""Whole jobs, from paths to results. The command line and the public functions are both thin over these."""
