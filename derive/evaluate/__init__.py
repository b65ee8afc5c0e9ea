"""The one exact evaluator: fractions, then rigorous enclosures, with its own derivatives."""
