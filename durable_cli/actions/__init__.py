"""State changes, each one function of a transaction and the time."""
