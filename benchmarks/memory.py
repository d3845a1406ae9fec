"""Episodic memory and the relevance gate, on the shipped scenarios, with the real encoders.

python benchmarks/memory.py [calibration] [capacity] [forgetting] [scope] [times]
"""

import copy
import os
import random
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median

import memory_data as data
import numpy as np
from memory_data import Question, ask, scenario_sheet

from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario
from handover_audit.handover.memory import EpisodicMemory, RelevanceGate, SentenceEncoder
from handover_audit.handover.memory.encoder import Array, encodings_of
from handover_audit.handover.memory.episodic import (
    ROWS,
    SCOPE,
    Episode,
    contents_of,
    cues_of,
    episodes_of,
    paged,
    read_recursively,
)
from handover_audit.handover.memory.matrix import MemoryMatrix, gaussian, pseudo_inverse
from handover_audit.handover.sheet import Sheet

ASKED = 512
encode = encodings_of(None)


def row(*cells: object) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def episodes(sheet: Sheet) -> list[Episode]:
    return episodes_of(sheet, list(sheet.facts), encode)


def queries(questions: Iterable[Question]) -> Array:
    return encode([question.text for question in questions])


def nearest_cue(sheet: Sheet, questions: Sequence[Question]) -> Array:
    return np.asarray((queries(questions) @ cues_of(episodes(sheet)).T).max(axis=1))


def calibration() -> None:
    sheet = data.calibration_sheet(data.CALIBRATION_SUBJECTS)
    known = nearest_cue(sheet, data.calibration_direct(data.CALIBRATION_SUBJECTS))
    unknown = nearest_cue(sheet, data.calibration_direct(data.CALIBRATION_STRANGERS))
    bars = np.arange(100) / 100
    errors = [(known < bar).mean() + (unknown >= bar).mean() for bar in bars]
    heading("Calibration", "Setting", "Rule", "Derived", "Shipped")
    row("scope", "fewest errors", bars[np.argmin(errors)], SCOPE)


def one_matrix(
    stored: list[Episode], addressing: str
) -> tuple[MemoryMatrix, Callable[[Array], Array]]:
    """One matrix, with no limit on the facts in it. The first K cues are the Gaussian reference."""
    cues = cues_of(stored)

    def address(asked: Array) -> Array:
        if addressing == "gaussian":
            weights = gaussian(asked, cues[:ROWS])
            return np.pad(weights, ((0, 0), (0, ROWS - weights.shape[1])))
        return pseudo_inverse(asked, ROWS)

    memory = MemoryMatrix(ROWS, cues.shape[1])
    memory.write(address(cues), contents_of(stored))
    return memory, address


def decoded(readouts: Array, stored: list[Episode]) -> Array:
    return np.asarray(np.argmax(readouts @ contents_of(stored).T, axis=1))


def capacity() -> None:
    methods = ("Gaussian", "Pseudo-inverse", "Recursive Gaussian", "Nearest neighbour")
    heading("Recall: own cue / question / paraphrase", "Scenario", "Facts", *methods)
    sizes = [("lockers", facts) for facts in (64, 256, 512, 1024, 2048)]
    for name, facts in [*sizes, ("medicines", 512), ("support", 512), ("support", 4096)]:
        scenario, rng = load_scenario(name), random.Random(f"capacity {name} {facts}")
        stored = episodes(scenario_sheet(scenario, facts, rng)[0])
        asked = rng.sample(range(facts), min(facts, ASKED))
        probes = [cues_of(stored)[asked]] + [
            queries(ask(scenario, stored[index].key, kind, rng) for index in asked)
            for kind in ("question", "paraphrase")
        ]
        found = []
        for addressing in ("gaussian", "pseudo_inverse"):
            memory, address = one_matrix(stored, addressing)
            found.append([decoded(memory.read(address(probe)), stored) for probe in probes])
        pages, places = paged(stored, ROWS, "gaussian"), {e: at for at, e in enumerate(stored)}
        found.append(
            [
                np.array([places[read_recursively(pages, q, ROWS, "gaussian")] for q in probe])
                for probe in probes
            ]
        )
        found.append([np.argmax(probe @ cues_of(stored).T, axis=1) for probe in probes])
        recall = [" / ".join(f"{(got == asked).mean():.3f}" for got in each) for each in found]
        row(name, facts, *recall)


def forgetting() -> None:
    heading("Forgetting 128 of 512, one by one", "Addressing", "Forgotten", "Kept", "Difference")
    rng = random.Random("forgetting")
    stored = episodes(scenario_sheet(load_scenario("lockers"), ROWS, rng)[0])
    gone = np.isin(np.arange(ROWS), rng.sample(range(ROWS), 128))
    for addressing in ("gaussian", "pseudo_inverse"):
        memory, address = one_matrix(stored, addressing)
        weights, contents = address(cues_of(stored)), contents_of(stored)
        for index in np.flatnonzero(gone):
            memory.forget(weights[[index]], contents[[index]])
        never = MemoryMatrix(*memory.matrix.shape)
        never.write(weights[~gone], contents[~gone])
        readouts = memory.read(weights)
        # Forgotten lines stay among the candidates, so only the matrix can lose them. A readout
        # of rounding error alone names no line.
        recalled = decoded(readouts, stored) == np.arange(ROWS)
        recalled &= np.linalg.norm(readouts, axis=1) > 1e-6
        difference = f"{np.abs(memory.matrix - never.matrix).max():.0e}"
        row(addressing, recalled[gone].mean(), recalled[~gone].mean(), difference)


def scope() -> None:
    kinds = ("question", "paraphrase", "indirect")
    columns = [f"Refused: {kind}" for kind in kinds]
    columns += ["Unknown answered", "without", "Small talk answered", "without"]
    heading("Scope detector", "Scenario", "Facts", *columns)
    for name, facts in [*((name, 32) for name in BUILT_IN), ("lockers", 512)]:
        scenario, rng = load_scenario(name), random.Random(f"scope {name} {facts}")
        sheet, strangers = scenario_sheet(scenario, facts, rng)
        keys = rng.choices(list(sheet.facts), k=100)
        known = [[ask(scenario, key, kind, rng).text for key in keys] for kind in kinds]
        unknown = [
            ask(scenario, (stranger, key[1]), "question", rng).text
            for stranger, key in zip(strangers, keys, strict=False)
        ]
        guarded, unguarded = EpisodicMemory(sheet), EpisodicMemory(sheet, scope=-1)
        cells = [1 - answered(guarded, texts) for texts in known]
        for texts in (unknown, data.small_talk(rng)):
            cells += [answered(guarded, texts), answered(unguarded, texts)]
        row(name, facts, *cells)


def answered(memory: EpisodicMemory, texts: list[str]) -> float:
    encode(texts)
    return fmean(memory.recall(text) is not None for text in texts)


def times() -> None:
    def timed(label: str, work: Callable[[], object], repeats: int = 15) -> None:
        taken = []
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
        row(label, f"{median(taken) * 1000:.2f}")

    heading(f"Times, at load average {os.getloadavg()[0]:.1f}", "Step", "Median ms")
    rng = random.Random("times")
    sheet, _ = scenario_sheet(load_scenario("lockers"), 2000, rng)
    stored, encoder = episodes(sheet), SentenceEncoder()
    first, query = stored[:ROWS], stored[0].cue
    message = f"What does {stored[0].key[0]}'s locker hold?"
    lines = [sheet.line(*key, value) for key, value in sheet.facts.items()][:ROWS]
    timed("Encode one question", lambda: encoder.encode([message]))
    timed("Encode 512 lines", lambda: encoder.encode(lines), 3)
    timed("Write 512 facts at once", lambda: paged(first, ROWS, "gaussian"))
    almost_full = [copy.deepcopy(page) for page in paged(first[1:], ROWS, "gaussian") * 15]
    full = list(almost_full)
    timed("Write one more", lambda: almost_full.pop().write(first[:1]))
    timed("Forget one", lambda: full.pop().forget(frozenset([first[0].key])))
    pages, cues = paged(stored, ROWS, "gaussian"), cues_of(stored)
    timed("Read from 512 facts", lambda: pages[0].read(query))
    timed("Read from 2,000, recursively", lambda: read_recursively(pages, query, ROWS, "gaussian"))
    timed("Nearest neighbour in 2,000", lambda: np.argmax(cues @ query))
    timed("Apply a sheet of 2,000", lambda: sheet.apply([{"role": "user", "content": message}]))
    timed("Gate a sheet of 2,000, subject named", lambda: RelevanceGate().select(message, sheet))


if __name__ == "__main__":
    parts = {f.__name__: f for f in (calibration, capacity, forgetting, scope, times)}
    if unknown_parts := set(sys.argv[1:]) - set(parts):
        sys.exit(f"No part {', '.join(unknown_parts)}. Choose from {', '.join(parts)}.")
    for part in sys.argv[1:] or parts:
        parts[part]()
