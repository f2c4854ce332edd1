"""Finding out what a cloud has, and which resource each of its objects is."""
