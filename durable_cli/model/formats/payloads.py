"""Large arguments and results, which are kept beside the journal and mostly as differences.

The operation holds a short reference. So its row stays cheap to rewrite, a result that is passed on is stored
once, and a history that each step is given anew takes room only for what it gains.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from durable_cli.model.formats.deltas import Delta, find_delta

LARGE = 2048
# No JSON text begins with this.
MARK = "@"
_KEPT_TEXTS = 4
_ROW_BYTES = 64


@dataclass(slots=True, eq=False)
class Payload:
    id: int
    # With no base, `data` is the whole text.
    base: Payload | None
    pieces: Sequence[int]
    data: str
    # What it and its bases take up.
    weight: int


class Reference(str):
    """What an operation holds in place of a large text. It keeps the payload in memory while the operation is."""

    payload: Payload

    @classmethod
    def to(cls, payload: Payload) -> Reference:
        reference = cls(f"{MARK}{payload.id}")
        reference.payload = payload
        return reference


class Payloads:
    """Stores and reads one run's large texts. The latest few are at hand, as bases for the next."""

    __slots__ = ("new", "_latest")

    def __init__(self) -> None:
        # For the caller to store.
        self.new: list[Payload] = []
        # Oldest first, each with the name of the operation that it came from.
        self._latest: dict[Payload, tuple[str, str]] = {}

    @property
    def size(self) -> int:
        """About how much memory it holds."""
        return sum(len(text) + payload.weight for payload, (text, _) in self._latest.items())

    def store(self, text: str, name: str) -> str:
        """What the operation is to hold."""
        if len(text) <= LARGE:
            return text
        payload = self._as_difference(text, name)
        if payload is None:
            payload = Payload(_new_id(), None, (), text, len(text))
            self.new.append(payload)
        self._keep(payload, text, name)
        return Reference.to(payload)

    def read(self, held: str, name: str = "") -> str:
        if type(held) is not Reference:
            return held
        chain, payload = [], held.payload
        while payload.base and payload not in self._latest:
            chain.append(payload)
            payload = payload.base
        text = self._latest[payload][0] if payload in self._latest else payload.data
        for each in reversed(chain):
            text = Delta(each.pieces, each.data).apply(text)
        self._keep(held.payload, text, name)
        return text

    def _as_difference(self, text: str, name: str) -> Payload | None:
        newest = list(reversed(self._latest))
        namesakes = [each for each in newest if self._latest[each][1] == name]
        best = None
        for base in dict.fromkeys([*newest[:1], *namesakes[:2], *newest[1:2]]):
            if text == (other := self._latest[base][0]):
                return base
            delta = find_delta(text, other)
            size = len(delta.new) + 6 * len(delta.pieces) + _ROW_BYTES
            # Past some length a chain costs more to hold and to read than a fresh start does to write.
            if size < len(text) * 3 // 4 and base.weight + size < 4 * len(text):
                found = Payload(_new_id(), base, delta.pieces, delta.new, base.weight + size)
                best = found if best is None or len(found.data) < len(best.data) else best
                if size < len(text) // 16:
                    break
        if best:
            self.new.append(best)
        return best

    def _keep(self, payload: Payload, text: str, name: str) -> None:
        """A text takes the place of its base, unless it is only a small part of that."""
        base = payload.base
        if base in self._latest and len(self._latest[base][0]) < 2 * len(text):
            del self._latest[base]
        self._latest.pop(payload, None)
        self._latest[payload] = text, name
        if len(self._latest) > _KEPT_TEXTS:
            del self._latest[next(iter(self._latest))]


def _new_id() -> int:
    return int.from_bytes(os.urandom(6))
