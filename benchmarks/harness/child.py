"""The entry point of a trial's process: calls the probe and writes its figures to a file."""

import asyncio
import importlib
import inspect
import json
import sys
from pathlib import Path

from benchmarks.harness import slow_sync
from benchmarks.harness.trial import Figure, Trial


def main(module: str, function: str, count: str, output: str) -> None:
    slow_sync.check_if_preloaded()
    probe = getattr(importlib.import_module(module), function)
    result = probe(Trial(Path.cwd(), int(count)))
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    named = result if isinstance(result, dict) else {"value": result}
    figures = {name: each if isinstance(each, Figure) else Figure(each) for name, each in named.items()}
    Path(output).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
