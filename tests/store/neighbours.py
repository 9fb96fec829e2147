"""Code that reads a database's files, and programs that use the database meanwhile."""

import contextlib
import hashlib
import os
import shutil
import sys
import tarfile
import threading
from pathlib import Path

from durable_cli import Client, step, workflow
from durable_cli.store.sqlite.opening import open_file

ACCOUNTS = 60


def read_all(folder):
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            hashlib.sha256(file.read(4096))


@step
def archive(folder: str) -> int:
    read_all(folder)
    shutil.copytree(folder, "copy")
    with tarfile.open("copy.tar", "w") as tar:
        tar.add(folder)
        return len(tar.getnames())


@workflow
async def archiving(ctx, folder: str) -> int:
    return await ctx.step(archive, folder)


def open_accounts(tx):
    tx.run("CREATE TABLE accounts (id INTEGER PRIMARY KEY, moves INTEGER, filler BLOB)")
    tx.run_for("INSERT INTO accounts (id, moves) VALUES ...", [(n, 0) for n in range(ACCOUNTS)])


def move(tx):
    """Changes a page for each account, from what it has read, so that a lost update shows."""
    tx.run("UPDATE accounts SET moves = ?, filler = randomblob(3000)", moves(tx) + 1)


def moves(tx):
    [count] = {tx.value("SELECT moves FROM accounts WHERE id = ?", n) for n in range(ACCOUNTS)}
    return count


def work_while_reading_the_folder(path, rounds):
    def keep_reading():
        while True:
            read_all(path.parent)

    sys.setswitchinterval(0.0001)
    threading.Thread(target=keep_reading, daemon=True).start()
    for _ in range(rounds):
        with contextlib.closing(open_file(path)) as database:
            for _ in range(5):
                database.write(move)
                database.read(moves)


def fork_and_die_in_a_write(path):
    def action(tx):
        if not os.fork():
            Path("child.pid").write_text(str(os.getpid()))
            from tests.support.probes import wait_at

            wait_at("child")
        os._exit(0)

    open_file(path).write(action)


if __name__ == "__main__":
    database = Client().session.settings.db
    match sys.argv[1:]:
        case ["work", rounds]:
            work_while_reading_the_folder(database, int(rounds))
        case ["move", count, patience]:
            with contextlib.closing(open_file(database, busy_seconds=float(patience))) as connection:
                for _ in range(int(count)):
                    connection.write(move)
        case ["fork"]:
            fork_and_die_in_a_write(database)
