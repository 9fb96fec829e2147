"""Tells a misspelt field from a key that only looks like one.

Payloads are full of keys that a workflow has no field for, and refusing one of them stops real work. So a key counts
only if it differs by case and separators, by a plural, or by one slip of the finger inside a word that is long enough
for the slip not to make another word.
"""

from __future__ import annotations

import functools
import re
from typing import Literal

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_LONGEST_KEY = 80
# Letters that are typed for each other, by their sound or as neighbours on a keyboard.
_CONFUSED = ("aeiouy", "csz", "ckq", "mn")
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
# A last letter that makes another form of the word: review-s, update-d, owne-r, count-y, give-n.
_ENDINGS = "sdryn"
# Words of everyday payloads that are one slip apart.
_OTHER_WORDS = """
    form from, trial trail, casual causal, marital martial, complaint compliant, field filed, tier tire,
    county country, contact contract, status states, stats status, stats states, stat start, stat state, cart chart,
    chat chart, plan plain, plan plant, plan plane, sale scale, site suite, cost coast, band brand, cause clause,
    flat float, last least, math match, path patch, sort short, shot short, sort sport, tile title,
    tier timer, word world, mode model, past paste, pint point, expert export, loader leader,
    letter latter, singer signer, string strong, even event, char chart
"""
_KNOWN_PAIRS = {frozenset(pair.split()) for pair in _OTHER_WORDS.split(",")}

Likeness = Literal["misspelt", "plural"]


@functools.lru_cache(maxsize=8192)
def likeness(key: str, field: str) -> Likeness | None:
    """A plural is a slip only if its value would suit the field: `assignee` is often sent beside `assignees`."""
    # `_id`, `$ref` and `@type` belong to whatever carried the payload.
    if len(key) > _LONGEST_KEY or key[:1].isalpha() != field[:1].isalpha():
        return None
    given, wanted = _words(key), _words(field)
    if not given or not wanted:
        return None
    if "".join(given) == "".join(wanted):
        return "misspelt"
    if len(given) != len(wanted):
        return None
    match [pair for pair in zip(given, wanted, strict=True) if pair[0] != pair[1]]:
        case [(word, other)] if word.isalpha() and other.isalpha() and {word, other} not in _KNOWN_PAIRS:
            if f"{word}s" == other or word == f"{other}s":
                return "plural"
            return "misspelt" if _is_slip(word, other) else None
    return None


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def _is_slip(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    at = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    if at == 0:
        return False  # people seldom get the first letter wrong, and many words differ only there
    if len(short) < len(long):
        is_ending = at == len(short) and long[at] in _ENDINGS and long[at] != long[at - 1]
        return len(long) >= 5 and short[at:] == long[at + 1 :] and not is_ending
    if word[at + 1 :] == other[at + 1 :]:
        return len(word) >= 6 and at < len(word) - 1 and _are_confused(word[at], other[at])
    is_swap = word[at : at + 2] == other[at : at + 2][::-1] and word[at + 2 :] == other[at + 2 :]
    return is_swap and len(word) >= 4


def _are_confused(letter: str, other: str) -> bool:
    return any(letter in group and other in group for group in _CONFUSED) or any(
        letter + other in row or other + letter in row for row in _KEYBOARD
    )
