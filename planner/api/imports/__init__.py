"""What `import` is made of: choosing objects of a cloud, and writing them as a stack."""
