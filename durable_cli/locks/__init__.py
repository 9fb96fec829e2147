"""Locks, and the file by which other processes wake an engine."""
