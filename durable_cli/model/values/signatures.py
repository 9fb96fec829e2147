"""A function's arguments as one JSON object, each stored by its own type hint."""

from __future__ import annotations

import contextlib
import functools
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence, Set
from inspect import BoundArguments, Parameter
from typing import Any

from durable_cli.model.callables import bound_keywords, is_required, scope_of, signature_of
from durable_cli.model.formats.documents import check_size
from durable_cli.model.formats.envelopes import members
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.values.codecs import LATER, Codec, are_equal
from durable_cli.model.values.schemas import Skip

Call = tuple[tuple[Any, ...], dict[str, Any]]


def resolve_hint(function: Callable[..., Any], hint: Any, label: str) -> Any:
    """One type hint of `function`, so that a hint that we never use need not resolve."""
    if hint is Parameter.empty:
        return Any
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, *scope_of(function), include_extras=True)["hint"]
    except Exception as error:
        raise DefinitionError(
            f"the type hint of {label} cannot be resolved: {error}",
            "define or import the type at the top of the module, outside `if TYPE_CHECKING`",
        ) from None


class Signature:
    """Stores and loads the arguments and the result of one step."""

    result: Codec

    def __init__(self, function: Callable[..., Any], name: str, given: Sequence[Any] = ()) -> None:
        """In an undo, a parameter with no hint takes that of what it is `given` from the step that it undoes."""
        self._name = name
        try:
            self._signature = signature_of(function)
        except (TypeError, ValueError) as error:
            raise DefinitionError(f"step {name} cannot be called: {error}", "correct what is bound") from None
        parameters = self._signature.parameters.values()
        usual = dict(
            zip(
                (each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD),
                given,
                strict=False,
            )
        )
        self.codecs: dict[str, Codec] = {}
        for each in parameters:
            try:
                self.codecs[each.name] = self._codec(function, each, usual.get(each.name, Any))
            except DefinitionError:
                # What a partial has bound is not stored, so it may be of any type. A call cannot then replace it.
                if each.name not in bound_keywords(function):
                    raise
        self._signature = self._signature.replace(parameters=[p for p in parameters if p.name in self.codecs])
        parameters = self._signature.parameters.values()
        label = f"the result of step {name}"
        self.result = Codec(
            resolve_hint(function, self._signature.return_annotation, label), label
        ).storable()
        is_positional = all(each.kind <= Parameter.POSITIONAL_OR_KEYWORD for each in parameters)
        self._usual_count = len(self.codecs) if is_positional else None
        # Most steps take one argument, and all that feed a fan do.
        self._only: Codec | None = None
        if self._usual_count == 1:
            [(name, self._only)] = self.codecs.items()
            self._opening = f'{{"{name}":'

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return self._signature.parameters

    @property
    def hints_for_undo(self) -> list[Any]:
        parameters = self._signature.parameters.values()
        hints = [
            self.codecs[each.name].hint for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD
        ]
        return [self.result.hint | None, *hints]

    def _codec(self, function: Callable[..., Any], parameter: Parameter, usual: Any) -> Codec:
        label = f"argument {parameter.name!r} of step {self._name}"
        hint = (
            usual
            if parameter.annotation is Parameter.empty
            else resolve_hint(function, parameter.annotation, label)
        )
        if parameter.kind is Parameter.VAR_POSITIONAL:
            hint = tuple[hint, ...]  # type: ignore[valid-type]
        elif parameter.kind is Parameter.VAR_KEYWORD:
            hint = dict[str, hint]  # type: ignore[valid-type]
        # A replay stores the arguments again, later, so the clock can have no say in that.
        codec = Codec(hint, label, Skip.CLOCK)
        return codec.storable() if is_required(parameter) else codec

    def prepare(
        self,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        limit: int,
        skip: Skip | None = None,
        is_eager: bool = False,
    ) -> tuple[str, Call | Callable[[], Call]]:
        """The arguments' text, and the copies that loading that text gives.

        The copies may be left to a function to call once. With `is_eager`, few are.
        """
        # Binding costs more than the rest of a small step's bookkeeping, so the usual call skips it.
        is_usual = len(args) == self._usual_count and not kwargs
        if is_usual and self._only:
            text, copy = self._only.store(args[0], limit, is_eager, skip)
            text = f"{self._opening}{text}}}"
            return text, functools.partial(self._load_only, text) if copy is LATER else ((copy,), {})
        given = zip(self.codecs, args, strict=True) if is_usual else self.bind(args, kwargs).arguments.items()
        texts, copies, later, end = [], {}, [], 0
        for name, value in given:
            text, copies[name] = self.codecs[name].store(value, limit, is_eager, skip)
            texts.append(member := f'"{name}":{text}')
            end += len(member) + 1
            if copies[name] is LATER:
                later.append((name, slice(end - len(text), end)))
        text = f"{{{','.join(texts)}}}"
        if len(text) > limit and len(texts) > 1:
            check_size(len(text), limit, f"the input of step {self._name}")
        return text, functools.partial(self._take, text, copies, later, is_usual)

    def decode(self, text: str) -> Call:
        bound = self._load(text)
        return bound.args, bound.kwargs

    def call_with(self, arguments: dict[str, Any]) -> Call:
        """The call that gives the parameters these values. It leaves out the others, where a call can."""
        bound = BoundArguments(self._signature, dict(arguments))
        if any(
            self.parameters[name].kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL)
            for name in bound.kwargs.keys() & arguments.keys()
        ):
            bound.apply_defaults()
        return bound.args, bound.kwargs

    def decode_for_undo(
        self, text: str, first: str | None, defaults: str | None, result: Any, undo: Signature
    ) -> Call:
        """The call of this step's undo. For an argument that it needs, the step's default will do.

        If the step acted with the arguments in `first`, `text` supplies only those that have been required since.
        """
        acted = self._load(first or text, only_known=True).arguments
        if first:
            self.check_renames(first)
            later = self._load(text, only_known=True).arguments
            acted = {
                name: value for name, value in later.items() if is_required(self.parameters[name])
            } | acted
        args, kwargs = self.call_with(acted)
        args = (result, *args)
        given, lent = undo.bind(args, kwargs, partly=True).arguments, self._needed_defaults(undo.parameters)
        stored = members(defaults or "{}")
        gone = [name for name in stored if name not in self.codecs]
        new = [source.name for source in lent.values() if source.name not in stored]
        if gone and new and len(gone) != len(new):
            raise _renamed(set(gone), set(new))
        stored |= {name: stored[old] for old, name in zip(gone, new, strict=False)}
        for name, source in lent.items():
            if name in given:
                continue
            value = source.default
            if was := stored.get(source.name):
                value = None if was == "null" else self.codecs[source.name].decode(was)
            if undo.parameters[name].kind is Parameter.POSITIONAL_ONLY:
                args += (value,)
            else:
                kwargs[name] = value
        return args, kwargs

    def store_defaults(self, undo: Callable[..., Any]) -> str | None:
        """Those that the undo would be given. One that cannot be stored, such as a client, is left to the code."""
        if all(each.default is each.empty for each in self.parameters.values()):
            return None
        try:
            needed = self._needed_defaults(signature_of(undo).parameters)
        except Exception:  # such an undo cannot be called, which is reported if it is ever due
            return None
        texts = []
        for source in needed.values():
            with contextlib.suppress(InvalidValue):
                codec, value = self.codecs[source.name], source.default
                texts.append(
                    f'"{source.name}":{"null" if value is None else codec.store(value, sys.maxsize)[0]}'
                )
        return f"{{{','.join(texts)}}}" if texts else None

    def _needed_defaults(self, of_undo: Mapping[str, Parameter]) -> dict[str, Parameter]:
        """For each parameter that the undo requires, ours of its name or at its place, if that has a default."""
        ours = self.parameters
        by_place = dict(
            enumerate((each for each in ours.values() if each.kind <= each.POSITIONAL_OR_KEYWORD), 1)
        )
        return {
            needed.name: source
            for place, needed in enumerate(of_undo.values())
            if place and is_required(needed)
            if (source := ours.get(needed.name) or by_place.get(place)) and source.default is not source.empty
        }

    def check_renames(self, text: str) -> None:
        """Raise if a stored argument could belong to several of today's parameters."""
        stored = members(text)
        gone, free = stored.keys() - self.codecs.keys(), self.codecs.keys() - stored.keys()
        if gone and len(free) > len(gone):
            raise _renamed(gone, free)

    def same(self, text: str, other: str) -> bool:
        """Whether two texts make the same call under today's signature."""
        try:
            calls = self._load(text), self._load(other)
        except (InvalidValue, KeyError):
            return False
        for call in calls:
            call.apply_defaults()
        return are_equal(calls[0].arguments, calls[1].arguments)

    def _load_only(self, text: str) -> Call:
        assert self._only is not None
        return (self._only.decode(text[len(self._opening) : -1]),), {}

    def _take(
        self, text: str, copies: dict[str, Any], later: list[tuple[str, slice]], is_usual: bool
    ) -> Call:
        for name, where in later:
            copies[name] = self.codecs[name].decode(text[where])
        if is_usual:
            return tuple(copies.values()), {}
        bound = BoundArguments(self._signature, copies)
        return bound.args, bound.kwargs

    def bind(self, args: tuple[Any, ...], kwargs: Mapping[str, Any], partly: bool = False) -> BoundArguments:
        try:
            return (self._signature.bind_partial if partly else self._signature.bind)(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"step {self._name}: {error}") from None

    def _load(self, text: str, *, only_known: bool = False) -> BoundArguments:
        stored = members(text)
        # A stored name that is gone belongs to the parameter now at its place: that one was renamed.
        # Only its place in the text is known, which is too early if the call skipped a parameter before it.
        renamed = {
            old: new
            for old, new in zip(stored, self.codecs, strict=False)
            if old not in self.codecs and new not in stored
        }
        named = {renamed.get(name, name): value for name, value in stored.items()}
        if only_known and (gone := named.keys() - self.codecs.keys()):
            if free := self.codecs.keys() - named.keys():
                raise _renamed(gone, free)
            named = {name: value for name, value in named.items() if name not in gone}
        values = {name: self.codecs[name].decode(value) for name, value in named.items()}
        return BoundArguments(self._signature, values)


def _renamed(gone: Set[str], free: Set[str]) -> InvalidValue:
    return InvalidValue(
        f"its argument {min(gone)!r} has been renamed, and could now be any of {', '.join(sorted(free))}",
        "give the parameter its old name until the run has been undone",
    )
