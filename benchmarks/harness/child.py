"""The entry point of a trial's process: calls the probe and writes its figures to a file."""

import asyncio
import importlib
import inspect
import json
import sys
from pathlib import Path

from benchmarks.harness.trial import Trial


def main(module: str, function: str, count: str, output: str) -> None:
    probe = getattr(importlib.import_module(module), function)
    result = probe(Trial(Path.cwd(), int(count)))
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    Path(output).write_text(json.dumps(result if isinstance(result, dict) else {"value": result}))


if __name__ == "__main__":
    main(*sys.argv[1:])
