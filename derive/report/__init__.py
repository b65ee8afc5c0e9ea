"""Everything that people read: the terminal, JSON, JUnit, LaTeX, HTML and notebooks."""
