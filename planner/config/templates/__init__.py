"""Jinja2 templates, in a sandbox that bounds their time and size and in which nothing is random."""
