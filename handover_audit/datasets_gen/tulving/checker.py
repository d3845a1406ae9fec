"""Read a word list, fill in missing rhymes, and find what would spoil the test."""

import difflib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from handover_audit.datasets_gen.tulving.entries import Entry, columns_of, forms
from handover_audit.datasets_gen.tulving.kinds import POOLED, PUBLISHED, RHYME, WORD
from handover_audit.datasets_gen.tulving.prompts import prompt_words, usual_relation
from handover_audit.errors import InputError, require_extra
from handover_audit.inputs.tables import Row, ignored_columns, read_table
from handover_audit.text.words import fold

_CUE = re.compile(rf"{WORD}(?:[ '-]{WORD}){{0,2}}")
_RELATION = re.compile(rf"{WORD}(?:[ '-]{WORD}){{0,9}}")
_CUE_HEADING = re.compile(r"'[#* ]*(\D+?)[ _]*[12][*: ]*'")
_RHYMES = columns_of([RHYME])
_MOST_BYTES = 1_000_000
_FAULTS_SHOWN = 10
logger = logging.getLogger(__name__)


@dataclass
class CheckedList:
    relations: dict[str, str]
    """Each kind of cue, and the words that join a target to such a cue."""
    ignored: list[str]
    """The headings of the columns that are not read."""
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    rhymes_filled: int = 0
    unknown: list[str] = field(default_factory=list)
    """Targets and rhymes that the pronouncing dictionary lacks, so their rhymes go unchecked."""

    def rows(self) -> Iterator[list[str]]:
        """The list as it was read, under its header."""
        own = {f"{k}_relation": r for k, r in self.relations.items() if r != usual_relation(k)}
        yield ["target", *columns_of(self.relations), "topics", *own]
        for entry in self.entries:
            cues = [cue for kind in self.relations for cue in entry.cues[kind]]
            yield [entry.target, *cues, " ".join(sorted(entry.topics)), *own.values()]


def check_list(path: str | Path, encoding: str | None = None) -> CheckedList:
    kinds = _kinds(path, encoding)
    required = ("target", *columns_of(kind for kind in kinds if kind != RHYME))
    optional = (*_RHYMES, "topics", *(f"{kind}_relation" for kind in kinds))
    rows = read_table(path, required, optional, _MOST_BYTES, encoding)
    checked = CheckedList(
        {kind: _relation(path, kind, rows) for kind in kinds},
        ignored_columns(path, required, optional, _MOST_BYTES, encoding),
    )
    if RHYME in kinds:
        require_extra("rhymes", "pronouncing")
        from handover_audit.datasets_gen.tulving.rhymes import endings, find_rhymes

    first_line: dict[str, int] = {}
    for line, typed in rows:
        cells = {column: " ".join(text.split()) for column, text in typed.items()}
        target = fold(cells["target"])
        given = [fold(cells[column]) for column in columns_of(kinds) if cells.get(column)]
        if RHYME in kinds and (missing := [each for each in _RHYMES if not cells.get(each)]):
            filled = dict(zip(missing, find_rhymes(target, given), strict=False))
            checked.rhymes_filled += len(filled)
            cells |= filled
        faults = list(_form_faults(cells, checked.relations)) or list(_cue_faults(cells, kinds))
        if target and first_line.setdefault(target, line) != line:
            faults.append(f"{target!r} is already a target on line {first_line[target]}")
        checked.faults += [f"{path}, line {line}: {fault}." for fault in faults]
        if faults:
            continue
        entry = Entry.from_cells(cells, kinds, endings if RHYME in kinds else lambda word: ())
        checked.entries.append(entry)
        if rhymes := entry.cues.get(RHYME):
            checked.unknown += [w for w in (entry.target, *rhymes) if not endings(fold(w))]
    return checked


def read_list(path: str | Path, encoding: str | None = None) -> CheckedList:
    checked = check_list(path, encoding)
    if checked.faults:
        shown, rest = checked.faults[:_FAULTS_SHOWN], checked.faults[_FAULTS_SHOWN:]
        raise InputError("\n".join([*shown, f"And {len(rest)} more."] if rest else shown))
    if checked.ignored:
        logger.warning(
            f"{path}: not read: {', '.join(checked.ignored)}. A kind of cue takes two columns, "
            "such as category_1 and category_2."
        )
    return checked


def _kinds(path: str | Path, encoding: str | None) -> list[str]:
    """Those that the header names. A list with only one gets rhymes as its second."""
    headings = ignored_columns(path, ["target"], (), _MOST_BYTES, encoding)
    named = [found[1] for each in headings if (found := _CUE_HEADING.fullmatch(fold(each)))]
    for kind in named:
        if not re.fullmatch(WORD, kind) or kind == POOLED:
            raise InputError(f"{path}: name a kind of cue in one word, not {kind!r}.")
        if (meant := difflib.get_close_matches(kind, PUBLISHED, 1, 0.8)) and meant != [kind]:
            raise InputError(f"{path}: unknown kind of cue {kind!r}. Did you mean {meant[0]!r}?")
        if kind != RHYME and named.count(kind) < 2:
            raise InputError(
                f"{path}: a kind of cue needs two columns, {' and '.join(columns_of([kind]))}: "
                "one cue is studied, and the other tests."
            )
    if not set(named) - {RHYME}:
        raise InputError(
            f"{path}: the header names no cues but rhymes. Add associate_1 and associate_2, or "
            "two columns of another kind, such as category_1 and category_2."
        )
    return sorted({*named, RHYME} if len(set(named)) == 1 else set(named))


def _relation(path: str | Path, kind: str, rows: Sequence[Row]) -> str:
    """Any row may give it, and those that do must agree."""
    found = None
    for line, cells in rows:
        if not (typed := " ".join(cells.get(f"{kind}_relation", "").split())):
            continue
        where = f"{path}, line {line}: {kind}_relation"
        if not _RELATION.fullmatch(fold(typed)):
            raise InputError(f"{where} must be one to ten words, in letters, not {typed!r}.")
        if typed != (found := found or typed):
            raise InputError(f"{where} is {typed!r} here and {found!r} above. Give one for all.")
    return found or usual_relation(kind)


def _form_faults(cells: Mapping[str, str], relations: Mapping[str, str]) -> Iterator[str]:
    target = cells["target"]
    if not re.fullmatch(WORD, fold(target)):
        yield f"the target must be one word, in letters, not {target!r}"
        return
    if fold(target) in prompt_words(relations.values()):
        yield f"the prompts themselves use {target!r}, so choose another target"
    for column in columns_of(relations):
        if not cells.get(column):
            cause = ", and no common rhyme was found for it" if column in _RHYMES else ""
            yield f"{column} of {target!r} is empty{cause}. Fill it in"
        elif not _CUE.fullmatch(fold(cells[column])):
            yield f"{column} must be one to three words, in letters, not {cells[column]!r}"


def _cue_faults(cells: Mapping[str, str], kinds: Sequence[str]) -> Iterator[str]:
    target = fold(cells["target"])
    cues = {column: fold(cells[column]) for column in columns_of(kinds)}
    for column, cue in cues.items():
        if target in cue or cue in forms([target]) or target in forms([cue]):
            yield f"{column} {cue!r} gives away the target {target!r}"
        elif RHYME in kinds and (fault := _sound_fault(target, cue, column in _RHYMES)):
            yield f"{column} {cue!r} {fault} {target!r}"
    for one, other in combinations(cues, 2):
        if forms([cues[one]]) & forms([cues[other]]):
            yield f"{one} and {other} are both {cues[one]!r}, but a probe needs a new cue"


def _sound_fault(target: str, cue: str, should_rhyme: bool) -> str | None:
    from handover_audit.datasets_gen.tulving.rhymes import endings, rhyme_fault

    if should_rhyme:
        return rhyme_fault(target, cue)
    return "also rhymes with" if endings(cue) & endings(target) else None
