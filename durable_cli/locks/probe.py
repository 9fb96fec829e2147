"""Tells whether another process holds a file's lock."""

import fcntl


def is_locked(descriptor: int) -> bool:
    """Close the descriptor afterwards: if the file was free, it now holds a shared lock."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
