"""Example workflows. They are a package of their own, so that they never show up in your daemon."""
