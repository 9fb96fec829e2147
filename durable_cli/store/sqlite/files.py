"""The database's file and those beside it: where they are, and who may use them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from durable_cli.model.problems import InputError, StoreError

LOCKS = ("write", "read", "gate")


def beside(database: Path, suffix: str) -> Path:
    """A hidden file that belongs to the database, however the database's path is spelled."""
    real = database.resolve()
    return real.with_name(f".{real.name}.{suffix}")


def with_wal(database: Path) -> list[Path]:
    """The database, its write-ahead log and that log's index."""
    real = database.resolve()
    return [real, Path(f"{real}-wal"), Path(f"{real}-shm")]


def is_at(path: Path | str, identity: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(path), identity)
    except (FileNotFoundError, NotADirectoryError):
        return False


def open_or_make(path: Path, flags: int, database: Path) -> int:
    """Open a file that belongs to the database. A new one has the database's access from its first moment."""
    with contextlib.suppress(FileNotFoundError):
        return os.open(path, flags | os.O_NOFOLLOW)
    with _draft_of(path) as draft, contextlib.suppress(FileNotFoundError):
        match_access(draft, database)
    return os.open(path, flags | os.O_NOFOLLOW)


def create(path: Path, group: str | None) -> None:
    """Make an empty database file, private to its owner, or to its owner and `group`."""
    group_id = _group_id(group) if group else None
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _draft_of(path.resolve()) as draft:
            if group_id is not None:
                _share(draft, group_id)
    except OSError as error:
        raise StoreError(
            f"cannot create the database {path}: {error.strerror}",
            "choose a folder that you can write to, with --db or DURABLE_DB",
        ) from None


def share(path: Path, group: str) -> None:
    """Let the members of `group` use an existing database."""
    try:
        for each in (*with_wal(path), *(beside(path, name) for name in (*LOCKS, "seen"))):
            with contextlib.suppress(FileNotFoundError):
                _share(each, _group_id(group))
    except OSError as error:
        raise StoreError(
            f"cannot share {path} with the group {group}: {error.strerror}",
            f"run as the owner of the database and its folder, and as a member of {group}",
        ) from None


def check_access(path: Path) -> None:
    """Refuse a user who cannot write. Even a read would leave files that lock the rightful user out."""
    if path.is_dir():
        raise StoreError(f"{path} is a folder, not a database", f"name a file, such as {path / 'durable.db'}")
    if not (os.access(path, os.R_OK | os.W_OK) and os.access(path.resolve().parent, os.W_OK)):
        raise no_access(path)


def no_access(path: Path) -> StoreError:
    import pwd

    def name_of(user: int) -> str:
        try:
            return pwd.getpwuid(user).pw_name
        except KeyError:
            return f"#{user}"

    owner = name_of(next(each for each in (path, *path.parents) if os.path.exists(each)).stat().st_uid)
    return StoreError(
        f"user {name_of(os.geteuid())} cannot write to the database {path} or its folder",
        f'run as its owner (sudo -u {owner} ...), or set group = "NAME" in the daemon\'s settings '
        "and add this user to that group",
    )


def match_access(path: Path, database: Path) -> None:
    """Give a file that we made the database's owner and mode, so that it locks no rightful user out."""
    like = database.stat()
    with contextlib.suppress(PermissionError):
        os.chown(path, like.st_uid if os.geteuid() == 0 else -1, like.st_gid, follow_symlinks=False)
    with contextlib.suppress(PermissionError):
        if not path.is_symlink():
            mode = like.st_mode & 0o660
            path.chmod(mode | (mode & 0o440) >> 2 if path.is_dir() else mode)


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """An empty, private file, which then takes the name `path` unless another process was quicker."""
    draft = path.with_name(f".{path.name.lstrip('.')}.new-{os.urandom(4).hex()}")
    draft.touch(mode=0o600)
    try:
        yield draft
        with contextlib.suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink()


def _share(path: Path, group_id: int) -> None:
    # The folder is setgid so that the -wal and -shm files, whoever makes them, belong to the group.
    for each, mode in ((path, 0o660), (path.resolve().parent, 0o2770)):
        found = each.stat()
        if found.st_gid != group_id or found.st_mode & mode != mode:
            os.chown(each, -1, group_id)
            each.chmod(found.st_mode & 0o7777 | mode)


def _group_id(group: str) -> int:
    import grp

    try:
        return grp.getgrnam(group).gr_gid
    except KeyError:
        raise InputError(f"there is no group named {group!r}", "create it with groupadd") from None
