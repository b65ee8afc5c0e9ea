"""Model files as immutable data: the expression tree, its grammar, domains and source positions."""
