"""Segment ranges, and the segments and MTUs of networks."""
