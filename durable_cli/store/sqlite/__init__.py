"""Connecting to a SQLite file, and keeping it whole."""
