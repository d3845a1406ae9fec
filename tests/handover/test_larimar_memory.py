import numpy as np
import pytest
from handover.word_encoder import WordEncoder

from handover_audit.handover.memory.encoder import Encodings
from handover_audit.handover.memory.episodic import cue
from handover_audit.handover.memory.larimar import LarimarMemory

ENCODINGS = Encodings(WordEncoder())
KEYS = [(f"person{number}", "locker") for number in range(12)]


def lines(version, keys=KEYS):
    return {key: f"{key[0]} has thing{version}of{key[0]}" for key in keys}


def readouts(memory):
    return np.array([memory.read(cue(*key)) for key in KEYS])


@pytest.mark.parametrize("rows", [12, 4])
def test_an_old_version_leaves_no_trace_even_in_a_shared_row(rows):
    updated, fresh = LarimarMemory(ENCODINGS, rows), LarimarMemory(ENCODINGS, rows)
    for version in range(20):
        for key in KEYS:
            updated.write(lines(version, [key]))
    fresh.write(lines(19))
    assert readouts(updated) == pytest.approx(readouts(fresh), abs=1e-7)


@pytest.mark.parametrize(("rows", "is_exact"), [(12, True), (6, False)])
def test_facts_blur_once_they_outnumber_the_rows(rows, is_exact):
    memory = LarimarMemory(ENCODINGS, rows)
    memory.write(lines(0))
    assert np.allclose(readouts(memory), ENCODINGS([*lines(0).values()]), atol=1e-5) == is_exact


def test_the_scope_detector_reads_each_sentence():
    memory = LarimarMemory(ENCODINGS, 12)
    assert memory.read(cue(*KEYS[0])) is None
    memory.write(lines(0))
    wordy = f"Thanks so much for all of that help yesterday. {cue(*KEYS[3])} Answer briefly please."
    assert memory.read(wordy, 0.9) == pytest.approx(readouts(memory)[3])
    assert memory.read("Who wrote Hamlet?", 0.5) is None
    assert memory.read("Who wrote Hamlet?") is not None
