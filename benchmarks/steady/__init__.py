"""A long, even load, to show whether anything grows with time."""
