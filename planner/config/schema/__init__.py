"""The JSON Schemas of the stack format: generating them, and holding values to them."""
