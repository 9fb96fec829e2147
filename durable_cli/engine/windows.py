"""The part of debounce and batch that needs the workflow's code. `actions/windows.py` has the rest."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

from durable_cli.actions.changes import Cover
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.operations import Operation
from durable_cli.model.records.runs import Claim, Covers
from durable_cli.model.scheduling.windows import Batch
from durable_cli.model.values import Codec, encode_loosely
from durable_cli.model.values.schemas import Skip
from durable_cli.store.windows import BETWEEN_ITEMS

_LONGEST_KEY = 4096


def key_of(run: Claim, codec: Codec, function: Callable[[Any], object] | None) -> str:
    """The text of the run's key for a singleton, a debounce or a batch. The function may raise anything."""
    input = codec.read(run.input, "the input")
    return encode_loosely([run.workflow, function(input) if function else None], _LONGEST_KEY, "the key")


def is_start(run: Claim, workflow: Workflow[Any, Any], journal: Sequence[Operation]) -> bool:
    """A run that began before its workflow had the option goes on by itself."""
    return workflow.gathers is not None and run.covers is None and not journal


def cover_for(run: Claim, workflow: Workflow[Any, Any], most_bytes: int) -> Cover:
    rule = workflow.gathers
    assert rule is not None
    key = hashlib.blake2b(key_of(run, workflow.input_codec, rule.key).encode(), digest_size=16).hexdigest()
    return Cover(run.seq, f"{rule.covers}:{key}", rule, len(run.input.encode()), most_bytes)


def input_of_execution(run: Claim, workflow: Workflow[Any, Any]) -> str | None:
    """For one that has just been sealed. None if the code has changed so that it cannot take these starts together."""
    is_batch = run.covers == Covers.ALL
    if is_batch != isinstance(workflow.gathers, Batch):
        return None
    texts = run.input[1:-1].split(BETWEEN_ITEMS) if is_batch else [run.input]
    try:
        items = [workflow.input_codec.decode(text) for text in texts]
    except InvalidValue:
        return None
    if not isinstance(batch := workflow.gathers, Batch):
        return run.input
    # Each item has been through its validators, and the window has kept their sum within the limit.
    text = workflow.body_codec.store(items, sys.maxsize, skip=Skip.ALL)[0]
    return text if len(items) <= batch.size and _have_one_key(items, batch) else None


def _have_one_key(items: Sequence[Any], batch: Batch) -> bool:
    """A key that takes turns, or is random, says nothing new when it is asked again."""
    if (key := batch.key) is None or len(items) == 1:
        return True

    def text_of(item: Any) -> str:
        return encode_loosely(key(item), _LONGEST_KEY, "the key")

    try:
        return len(set(map(text_of, items))) == 1 or any(text_of(each) != text_of(each) for each in items)
    except (Exception, SystemExit):  # the start that it fails for is then blocked alone
        return False
