"""The `durable` command of a later release, which has one more migration once there is a `next.sql`."""

import sys
from pathlib import Path

from durable_cli.cli import main
from durable_cli.store.sqlite import schema

NEXT_RELEASE = [sys.executable, "-m", __name__]

if __name__ == "__main__":
    if Path("next.sql").exists():
        schema.MIGRATIONS.append(Path("next.sql"))
        schema.NEWEST += 1
    main()
