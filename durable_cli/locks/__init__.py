"""Locks, and the bell by which other processes wake the engine."""
