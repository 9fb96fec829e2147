"""The names of this process's steps. A registry knows only those at the top of the modules that it was given."""

from __future__ import annotations

import itertools
import weakref


class NameInUse:
    pass


_NAMES: weakref.WeakValueDictionary[str, NameInUse] = weakref.WeakValueDictionary()


def use_name(name: str) -> NameInUse:
    """For as long as the result is kept. A name that ends in a dot stands for all that begin with it."""
    return _NAMES.setdefault(name, NameInUse())


def is_step_name(name: str) -> bool:
    beginnings = itertools.accumulate(f"{part}." for part in name.split(".")[:-1])
    return name in _NAMES or any(each in _NAMES for each in beginnings)
