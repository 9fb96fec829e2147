"""Helpers for tests that use real processes. Each name is imported from its own module."""
