"""Talking to a cloud: logging in, retries, and the calls of each service."""
