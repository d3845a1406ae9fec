import random

import numpy as np
import pytest
from handover.word_encoder import WordEncoder

from handover_audit.errors import InputError
from handover_audit.handover.memory import EpisodicMemory
from handover_audit.handover.memory.encoder import Encodings, unit
from handover_audit.handover.memory.episodic import cue
from handover_audit.handover.memory.matrix import RIDGE, MemoryMatrix, gaussian, pseudo_inverse
from handover_audit.handover.sheet import Sheet

ROWS, COLUMNS = 24, 16


def least_squares(weights, contents):
    """The ridge solution by SVD, which shares no step with the memory's update."""
    padded = np.vstack([weights, np.sqrt(RIDGE) * np.eye(ROWS)])
    return np.linalg.lstsq(padded, np.vstack([contents, np.zeros((ROWS, COLUMNS))]))[0]


@pytest.fixture(params=range(10))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=["gaussian", "pseudo_inverse", "dense"])
def written(request, rng):
    """Addresses and contents, from a few facts to three times as many as there are rows."""
    facts = rng.integers(2, 3 * ROWS)
    cues, contents = unit(rng.standard_normal((2, facts, COLUMNS)))
    weights = {
        "gaussian": gaussian(cues, unit(rng.standard_normal((ROWS, COLUMNS)))),
        "pseudo_inverse": pseudo_inverse(cues, ROWS),
        "dense": unit(rng.standard_normal((facts, ROWS))),
    }
    return weights[request.param], contents


def test_sequential_writes_equal_the_batch_solution(written, rng):
    weights, contents = written
    at_once, one_by_one = MemoryMatrix(ROWS, COLUMNS), MemoryMatrix(ROWS, COLUMNS)
    at_once.write(weights, contents)
    for index in rng.permutation(len(weights)):
        one_by_one.write(weights[[index]], contents[[index]])
    assert np.abs(one_by_one.matrix - at_once.matrix).max() < 1e-6
    assert np.abs(one_by_one.matrix - least_squares(weights, contents)).max() < 1e-6


def test_forgetting_equals_never_having_written(written, rng):
    weights, contents = written
    memory, held = MemoryMatrix(ROWS, COLUMNS), np.ones(len(weights), dtype=bool)
    memory.write(weights, contents)
    for index in rng.integers(len(weights), size=200):
        (memory.forget if held[index] else memory.write)(weights[[index]], contents[[index]])
        held[index] ^= True
    assert np.abs(memory.matrix - least_squares(weights[held], contents[held])).max() < 1e-6


@pytest.mark.parametrize("addressing", ["gaussian", "pseudo_inverse"])
def test_the_memory_follows_the_sheet_over_several_pages(addressing):
    chance, sheet = random.Random(0), Sheet()
    memory = EpisodicMemory(sheet, WordEncoder(), rows=4, addressing=addressing, scope=0.95)
    keys = [(f"person{number}", "locker") for number in range(30)]
    for step in range(120):
        if chance.random() < 0.25:
            sheet.remove(*chance.choice(keys))
        else:
            sheet.set(*chance.choice(keys), f"thing{step}")
        for key in chance.sample(keys, step % 3):
            value = sheet.get(*key)
            assert memory.recall(cue(*key)) == (value and sheet.line(*key, value))
    assert set(memory.held) == set(sheet.facts)
    assert len(sheet.facts) > 4 * 4, "the read must go three levels deep"


@pytest.mark.parametrize("read_between", [True, False])
def test_a_full_memory_forgets_the_fact_changed_longest_ago(read_between):
    sheet = Sheet()
    memory = EpisodicMemory(sheet, WordEncoder(), rows=2, pages=2, scope=0.95)
    for step, name in enumerate(["Ann", "Bo", "Cy", "Di", "Ann", "Ed"]):
        sheet.set(name, "locker", f"thing{step}")
        if read_between:
            assert memory.held[-1] == (name, "locker")
    assert [name for name, _ in memory.held] == ["Cy", "Di", "Ann", "Ed"]
    assert memory.recall(cue("Bo", "locker")) is None
    assert sheet.get("Bo", "locker") == "thing1"


def test_the_cache_drops_what_was_used_longest_ago():
    encoder = WordEncoder()
    encode = Encodings(encoder, size=2)
    for texts in (["a", "b", "a"], ["a"], ["c"], ["a", "b"], ["d", "e", "f"]):
        assert len(encode(texts)) == len(texts)
    assert encoder.encoded == ["a", "b", "c", "b", "d", "e", "f"]


@pytest.mark.parametrize("options", [{"rows": 1}, {"pages": 0}, {"addressing": "hash"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        EpisodicMemory(Sheet(), WordEncoder(), **options)
