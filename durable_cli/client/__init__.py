"""`Client` and `AsyncClient`: what other processes do with a database."""
