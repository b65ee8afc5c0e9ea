"""Constructions: starter files, and separators and networks for labelled points."""
