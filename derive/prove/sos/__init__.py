"""Exact Positivstellensatz certificates for polynomial facts. `search.prove` is the entry point."""
