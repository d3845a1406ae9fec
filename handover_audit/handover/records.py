"""Facts that are already data: in a dataset's field, a team's record or a tool's JSON result."""

import ast
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from handover_audit.errors import InputError
from handover_audit.handover.changes import Change
from handover_audit.handover.facts import FactStore
from handover_audit.handover.sheet import Sheet

_SHAPES = "a list of {subject, attribute, value}, or {subject: {attribute: value}}"
_MISSING = object()


def replay_field(sheet: Sheet, row: Mapping[str, Any], field: str, where: str) -> None:
    """Later facts replace earlier ones, a list is several values, and a null removes a fact."""
    if field not in row:
        raise InputError(f"{where} has no field {field!r}. It has: {', '.join(row) or 'none'}.")
    try:
        sheet.record(*changes_in(row[field]))
    except InputError as error:
        raise InputError(f"{where}, field {field!r}: {error}") from error


def changes_in(facts: Any) -> Iterator[Change]:
    for subject, attribute, value in _records(facts):
        first, *more = (value or [None]) if isinstance(value, list | tuple) else [value]
        # A database's key is often a number.
        name = str(subject) if isinstance(subject, int) else subject
        yield Change(name, attribute, None if first == "" else first)
        yield from (Change(name, attribute, each, "add") for each in more)


class ToolFields:
    """Where a tool's JSON result has each fact, as dotted paths by attribute.

    The path under "subject" says whose they are. With "attribute" and "value" both, the result
    names the attribute too.
    """

    def __init__(self, tool: str, paths: Mapping[str, str], speaker: str | None) -> None:
        usable = isinstance(paths, Mapping) and set(paths) - {"subject"}
        if not usable or not all(
            isinstance(x, str) and x.strip() for x in (*paths, *paths.values())
        ):
            raise InputError(
                f'fields[{tool!r}] must map attributes to paths, as in {{"subject": "name", '
                '"city": "address.city"}.'
            )
        self._paths, self._speaker = dict(paths), speaker
        self._subject = self._paths.pop("subject", None)
        self._named = None
        if {"attribute", "value"} <= set(paths):
            self._named = self._paths.pop("attribute"), self._paths.pop("value")

    def changes(self, result: str, sheet: Sheet) -> list[Change]:
        """A missing field says nothing, and a null removes its fact. A list is several results."""
        if (data := parsed(result)) is None:
            return self._doubts(result, sheet)
        changes = []
        for record in data if isinstance(data, list) else [data]:
            subject = _at(record, self._subject) if self._subject else self._speaker
            values = [(name, _at(record, path)) for name, path in self._paths.items()]
            if self._named:
                values.append((_at(record, self._named[0]), _at(record, self._named[1])))
            for name, value in values:
                if value is _MISSING or not isinstance(name, str):
                    continue
                try:
                    made = list(
                        changes_in([{"subject": subject, "attribute": name, "value": value}])
                    )
                    FactStore().record(*made)
                except InputError:
                    held = sheet.get(str(subject), name)
                    made = [Change(str(subject), name, None, "doubt")] if held else []
                changes += made
        return changes

    def _doubts(self, result: str, sheet: Sheet) -> list[Change]:
        """The model may find a newer value in a result that we cannot read, as when it is cut."""
        return [
            Change(subject, attribute, None, "doubt")
            for subject, attribute in sheet.facts
            if (self._named or attribute in self._paths)
            and (subject in result if self._subject else subject == self._speaker)
        ]


def parsed(result: str) -> dict[str, Any] | list[Any] | None:
    # The Agents SDK writes a tool's dict as Python does.
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            data = parse(result)
            return data if isinstance(data, dict | list) else None
    return None


def _at(data: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        elif isinstance(data, dict) and step in data:
            data = data[step]
        else:
            return None if data is None else _MISSING
    return data


def _records(facts: Any) -> Iterator[tuple[str, str, Any]]:
    try:
        # A CSV column holds its facts as JSON text.
        if isinstance(facts, str):
            facts = json.loads(facts) if facts.strip() else None
        if isinstance(facts, Mapping):
            for subject, values in facts.items():
                # Arrow gives every row every other row's keys, as nulls.
                yield from ((subject, *pair) for pair in (values or {}).items())
        elif facts is not None:
            yield from ((fact["subject"], fact["attribute"], fact["value"]) for fact in facts)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Facts must be {_SHAPES}.") from error
