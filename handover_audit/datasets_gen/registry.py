"""Arms and measurements by name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from pydantic import BaseModel

from handover_audit.errors import InputError, unknown

T = TypeVar("T")
NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]*")


class Registry(Mapping[str, T]):
    """Listing it gives what can be run. Inside `describing`, a look-up also finds what stored
    results describe, so that they open without the plugin that made them."""

    def __init__(self, kind: str, built_in: Mapping[str, T], base: type) -> None:
        self.built_in = tuple(built_in)
        self._kind, self._base = kind, base
        self._runnable = dict(built_in)
        self._described: ContextVar[Mapping[str, T]] = ContextVar(kind)
        self._listeners: list[Callable[[str], None]] = []

    def __getitem__(self, name: str) -> T:
        return self._runnable[name] if name in self._runnable else self._described.get({})[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runnable)

    def __len__(self) -> int:
        return len(self._runnable)

    def __contains__(self, name: object) -> bool:
        return name in self._runnable

    def add(self, name: str, item: T) -> None:
        """A plugin's name can be registered again, as when a notebook's cell is rerun."""
        if not isinstance(name, str) or not NAME_PATTERN.fullmatch(name):
            raise InputError(f"Name the {self._kind} in a-z, digits and _ (got {name!r}).")
        if name in self.built_in:
            raise InputError(f"'{name}' is a built-in {self._kind}. Choose another name.")
        self._runnable[name] = item
        for listener in self._listeners:
            listener(name)

    def for_each(self, listener: Callable[[str], None]) -> None:
        """Call it with every name, now and as more are added."""
        self._listeners.append(listener)
        for name in self:
            listener(name)

    @contextmanager
    def describing(self, descriptions: Mapping[str, BaseModel]) -> Iterator[None]:
        stand_ins = {
            name: type(name, (self._base,), {"name": name, **dict(description)})()
            for name, description in descriptions.items()
            if name not in self._runnable
        }
        token = self._described.set({**self._described.get({}), **stand_ins})
        try:
            yield
        finally:
            self._described.reset(token)

    def place(self, name: str) -> int:
        return [*self._runnable, *self._described.get({})].index(name)

    def in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(set(names), key=self.place)

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self:
                raise unknown(self._kind, name, self)
