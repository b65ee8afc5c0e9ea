"""Index algebra at symbolic size: grad, next, rate, domain conditions and the canonical form of sums."""
