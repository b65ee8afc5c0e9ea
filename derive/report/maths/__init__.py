"""Formulas: an expression becomes a row of boxes once, and the row prints as LaTeX, MathML or text."""
