"""Worked examples: exact replay, verdicts on printed numbers, and the diagnosis of wrong ones."""
