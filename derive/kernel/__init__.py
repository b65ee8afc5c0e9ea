"""The checker: replays certificates in exact or ball arithmetic, with no search and no solver."""
