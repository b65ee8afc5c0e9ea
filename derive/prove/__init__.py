"""The search for proofs and counterexamples. Nothing here is trusted: the kernel replays it all."""
