"""Read a word list, fill in missing rhymes, and find what would spoil the test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from handover_audit.datasets_gen.tulving.entries import ASSOCIATES, RHYMES, Entry, forms
from handover_audit.datasets_gen.tulving.prompts import PROMPT_WORDS
from handover_audit.errors import InputError, require_extra
from handover_audit.inputs.tables import read_table
from handover_audit.text.words import fold

_WORD = r"[^\W\d_]+"
_TARGET = re.compile(_WORD)
_CUE = re.compile(rf"{_WORD}(?:[ '-]{_WORD}){{0,2}}")
_FAULTS_SHOWN = 10


@dataclass
class CheckedList:
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    rhymes_filled: int = 0
    unknown: list[str] = field(default_factory=list)
    """Targets and rhymes that the pronouncing dictionary lacks, so their rhymes go unchecked."""


def check_list(path: str | Path, encoding: str | None = None) -> CheckedList:
    require_extra("rhymes", "pronouncing")
    from handover_audit.datasets_gen.tulving.rhymes import endings, find_rhymes

    checked = CheckedList()
    first_line: dict[str, int] = {}
    for line, typed in read_table(
        path, ("target", *ASSOCIATES), (*RHYMES, "topics"), encoding=encoding
    ):
        cells = dict.fromkeys(RHYMES, "") | {
            column: " ".join(text.split()) for column, text in typed.items()
        }
        target = fold(cells["target"])
        given = [fold(cells[column]) for column in (*ASSOCIATES, *RHYMES) if cells[column]]
        if missing := [column for column in RHYMES if not cells[column]]:
            filled = dict(zip(missing, find_rhymes(target, given), strict=False))
            checked.rhymes_filled += len(filled)
            cells |= filled
        faults = list(_form_faults(cells)) or list(_cue_faults(cells))
        if target and first_line.setdefault(target, line) != line:
            faults.append(f"{target!r} is already a target on line {first_line[target]}")
        checked.faults += [f"{path}, line {line}: {fault}." for fault in faults]
        if not faults:
            entry = Entry.from_cells(cells, endings)
            checked.entries.append(entry)
            checked.unknown += [w for w in (entry.target, *entry.rhymes) if not endings(fold(w))]
    return checked


def read_entries(path: str | Path, encoding: str | None = None) -> list[Entry]:
    checked = check_list(path, encoding)
    if checked.faults:
        shown, rest = checked.faults[:_FAULTS_SHOWN], checked.faults[_FAULTS_SHOWN:]
        raise InputError("\n".join([*shown, f"And {len(rest)} more."] if rest else shown))
    return checked.entries


def _form_faults(cells: dict[str, str]) -> Iterator[str]:
    target = cells["target"]
    if not _TARGET.fullmatch(fold(target)):
        yield f"the target must be one word, in letters, not {target!r}"
        return
    if fold(target) in PROMPT_WORDS:
        yield f"the prompts themselves use {target!r}, so choose another target"
    for column in (*ASSOCIATES, *RHYMES):
        if not cells[column]:
            cause = ", and no common rhyme was found for it" if column in RHYMES else ""
            yield f"{column} of {target!r} is empty{cause}. Fill it in"
        elif not _CUE.fullmatch(fold(cells[column])):
            yield f"{column} must be one to three words, in letters, not {cells[column]!r}"


def _cue_faults(cells: dict[str, str]) -> Iterator[str]:
    from handover_audit.datasets_gen.tulving.rhymes import endings, rhyme_fault

    target = fold(cells["target"])
    cues = {column: fold(cells[column]) for column in (*ASSOCIATES, *RHYMES)}
    for column, cue in cues.items():
        if target in cue or cue in forms([target]) or target in forms([cue]):
            yield f"{column} {cue!r} gives away the target {target!r}"
        elif column in RHYMES and (fault := rhyme_fault(target, cue)):
            yield f"{column} {cue!r} {fault} {target!r}"
        elif column in ASSOCIATES and endings(cue) & endings(target):
            yield f"{column} {cue!r} also rhymes with {target!r}"
    for one, other in combinations(cues, 2):
        if forms([cues[one]]) & forms([cues[other]]):
            yield f"{one} and {other} are both {cues[one]!r}, but a probe needs a new cue"
