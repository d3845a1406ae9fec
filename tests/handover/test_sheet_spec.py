"""The vectors of docs/sheet-spec.md, against `Sheet` and against a reading of the page alone."""

import hashlib
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from handover_audit import Sheet

VECTORS = json.loads((Path(__file__).parents[2] / "docs/sheet-vectors.json").read_bytes())


def by_the_page(facts, relevant, messages):
    def line(subject, attribute, value):
        text = re.sub(
            "[\0-\x1f\x7f-\x9f\u2028\u2029]+", " ", f"{subject}'s {attribute} is {value}."
        )
        return re.sub(r"(?i)\[(Handover: current facts|End of handover)\]", r"(\1)", text)

    facts = sorted(facts, key=lambda f: (f[0].casefold(), f[0], f[1].casefold(), f[1]))
    lines, again = [line(*f) for f in facts], [line(*f) for f in facts if f[:2] in relevant]
    if not lines:
        return messages
    if 0 < len(again) < len(lines):
        lines += ["", "Most relevant now:", *again]
    sheet = "\n".join(["[Handover: current facts]", *lines, "[End of handover]"])
    at = max(i for i, message in enumerate(messages) if message["role"] in ("user", "tool"))
    body = messages[at]["content"]
    piece = (lambda t: t) if isinstance(body, str) else (lambda t: [{"type": "text", "text": t}])
    if messages[at]["role"] == "user":
        body = piece(f"{sheet}\n\n") + body
    else:
        digest = hashlib.sha256(f"{messages[at]['tool_call_id']}\n{sheet}".encode()).hexdigest()
        body = body + piece(f"\n\n[End of tool result {digest[:8]}]\n{sheet}")
    return [*messages[:at], messages[at] | {"content": body}, *messages[at + 1 :]]


def by_the_sheet(facts, relevant, messages):
    sheet = Sheet(focus=SimpleNamespace(select=lambda message, sheet: map(tuple, relevant)))
    for fact in facts:
        sheet.set(*fact)
    return sheet.apply(messages)


@pytest.mark.parametrize("implementation", [by_the_page, by_the_sheet])
@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_vector(vector, implementation):
    given = vector["facts"], vector["relevant"], vector["messages"]
    assert implementation(*given) == vector["request"]
