"""Rewrites of the array IR. Each takes immutable values and returns new ones."""
