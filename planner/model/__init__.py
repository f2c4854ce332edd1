"""What every other layer speaks of: addresses, kinds, resources, diagnostics and plans."""
