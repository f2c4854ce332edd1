"""What stands inside `${...}`: its syntax, its values, and working it out.

An expression is worked out as far as the files allow. What is left reads planned values, and is worked out
again by the same code once the plan has them.
"""
