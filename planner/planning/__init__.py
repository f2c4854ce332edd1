"""From what is wanted and what exists to a plan: match, allocate, diff, order, rehearse. Pure."""
