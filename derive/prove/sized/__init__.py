"""Tactics for sums and matrices of every size."""
