"""What steps call so that a test can see them and hold them: files in the project's folder."""

import time
from pathlib import Path

NOTES = "notes.txt"


def note(text: object) -> None:
    """Add a line to `Project.notes()`."""
    with open(NOTES, "a") as notes:
        notes.write(f"{text}\n")


def is_open(gate: str) -> bool:
    return Path(f"{gate}.open").exists()


def wait_at(gate: str) -> None:
    """Block until the test calls `Project.open(gate)`."""
    while not is_open(gate):
        time.sleep(0.01)
