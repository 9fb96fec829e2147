"""A text as its difference from another: stretches of the other, with what is new between them.

The search is a few calls of `str.find` and `startswith`, so it runs at the speed of memory. It finds long
stretches only, which is what a history that grows, slides or has a counter beside it leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

_PROBE = 96
# After a miss the next probe is this many times as far off, so unrelated texts are given up on quickly.
_STRIDE = 4
# A stretch this long mostly ends at a small edit, so the next two probes look only this far from its end. A shorter
# one may be a phrase that the text repeats, and looking nearby would only find more of those.
_NEAR = 16 * 1024
# The most is a slice that stays in the processor's cache.
_FIRST_COMPARED, _MOST_COMPARED = 256, 64 * 1024


class Delta(NamedTuple):
    # Triples: how much of `new` comes first, and then the start and the length of a stretch of the base.
    pieces: Sequence[int]
    new: str

    def apply(self, base: str) -> str:
        parts: list[str] = []
        at, numbers = 0, iter(self.pieces)
        for new, start, length in zip(numbers, numbers, numbers, strict=True):
            parts += self.new[at : at + new], base[start : start + length]
            at += new
        return "".join([*parts, self.new[at:]])


def find_delta(text: str, base: str) -> Delta:
    pieces: list[int] = []
    new: list[str] = []
    done = probe = expected = 0
    stride = _PROBE
    for _ in range(32 + len(text) // 2048):
        if probe + _PROBE > len(text):
            break
        # The end is tried last, since a value that has a new front usually keeps its back.
        is_last = probe + _PROBE == len(text)
        is_on_track = (not pieces or pieces[-1] >= _NEAR) and stride <= _PROBE * _STRIDE
        within = _NEAR if is_on_track and not is_last else len(base)
        if (found := _find(text[probe : probe + _PROBE], base, expected, within)) < 0:
            probe, stride = (
                len(text) if is_last else min(probe + stride, len(text) - _PROBE),
                stride * _STRIDE,
            )
            continue
        behind, ahead = _behind(text, probe, base, found, done), _ahead(text, probe, base, found)
        new.append(text[done : probe - behind])
        pieces += len(new[-1]), found - behind, behind + ahead
        done = probe = probe + ahead
        expected, stride = found + ahead, _PROBE
    return Delta(pieces, "".join([*new, text[done:]]))


def _find(needle: str, base: str, expected: int, within: int) -> int:
    """After the place where it is expected, or else before that."""
    found = base.find(needle, expected, expected + within)
    return found if found >= 0 else base.find(needle, max(expected - within, 0), expected + _PROBE)


def _ahead(text: str, at: int, base: str, found: int) -> int:
    """How far the two agree from these places on."""
    return _reach(
        min(len(text) - at, len(base) - found),
        lambda near, far: base.startswith(text[at + near : at + far], found + near),
    )


def _behind(text: str, at: int, base: str, found: int, earliest: int) -> int:
    return _reach(
        min(at - earliest, found),
        lambda near, far: base.startswith(text[at - far : at - near], found - far),
    )


def _reach(most: int, agrees: Callable[[int, int], bool]) -> int:
    """Gallops, and then halves: each character is compared about twice, in few calls."""
    reached, step, is_growing = 0, _FIRST_COMPARED, True
    while step and reached < most:
        if agrees(reached, far := min(reached + step, most)):
            reached, step = far, min(step * 2, _MOST_COMPARED) if is_growing else step // 2
        else:
            step, is_growing = step // 2, False
    return reached
