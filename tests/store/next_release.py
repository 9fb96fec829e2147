"""The `durable` command of a later release, which has one more migration."""

import sys
from pathlib import Path

from durable_cli.cli import main
from durable_cli.store import schema

NEXT_RELEASE = [sys.executable, "-m", __name__]

if __name__ == "__main__":
    schema.MIGRATIONS.append(Path("next.sql"))
    schema.NEWEST += 1
    main()
