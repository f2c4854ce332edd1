"""From YAML text to plain values, and back from a value to its line."""
