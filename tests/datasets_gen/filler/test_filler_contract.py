"""What holds for the shipped text and for a user's conversation alike."""

import random
import re
from pathlib import Path

import pytest

from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.filler.phrases import read_templates
from handover_audit.datasets_gen.scenario import Value
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.errors import InputError
from handover_audit.text.words import Vocabulary

EXAMPLE = str(Path(__file__).parents[3] / "examples" / "family-chat.txt")
both_kinds = pytest.mark.parametrize("path", [None, EXAMPLE], ids=["shipped", "own"])
both_layouts = pytest.mark.parametrize("chat", [False, True])


def joined(turns):
    return "\n".join(turn.text for turn in turns)


def size(turns, chat):
    if chat:
        return sum(estimate_tokens(turn.text) + MESSAGE_TOKENS for turn in turns)
    return estimate_tokens(joined(turns))


def with_values(*names):
    lockers = load_scenario("lockers")
    values = tuple(Value(name=name) for name in names)
    attribute = lockers.attributes[0].model_copy(update={"values": values})
    return type(lockers)(name="mine", subjects=("Monday",), attributes=(attribute,))


@both_kinds
@both_layouts
def test_length_is_what_was_asked(path, chat):
    filler, rng = load_filler(load_scenario("medicines"), path), random.Random(0)
    # Real messages are cut between words, and one word of the example is a date of 10 tokens.
    slack = 12 if path else 2
    assert filler.take(rng, 0, chat) == []
    for tokens in [*range(20, 400), 5_000, 100_000]:
        assert size(filler.take(rng, tokens, chat), chat) == pytest.approx(tokens, abs=slack)


@both_kinds
def test_chat_alternates_from_user_to_assistant(path):
    filler, rng = load_filler(load_scenario("medicines"), path), random.Random(0)
    for tokens in [*range(60), 10_000]:
        turns = filler.take(rng, tokens, chat=True)
        assert [turn.role for turn in turns] == ["user", "assistant"] * (len(turns) // 2)
        assert all(turn.text.strip() for turn in turns)


@both_kinds
@both_layouts
def test_only_the_seed_decides(path, chat):
    filler = load_filler(load_scenario("medicines"), path)
    first, other, again = (filler.take(random.Random(seed), 300, chat) for seed in (1, 2, 1))
    assert first == again != other


@both_kinds
@both_layouts
@pytest.mark.parametrize("name", ["lockers", "medicines", "support"])
def test_no_value_or_subject_is_named(path, chat, name):
    scenario = load_scenario(name)
    text = joined(load_filler(scenario, path).take(random.Random(0), 20_000, chat))
    assert Vocabulary(scenario.aliases).find(text) == []
    assert Vocabulary(dict.fromkeys(scenario.subjects, ())).find(text) == []


@both_kinds
def test_everyday_words_are_avoided_once_they_are_values(path):
    def words(scenario):
        filler, rng = load_filler(scenario, path), random.Random(0)
        replies = [filler.acknowledge(rng) for _ in range(200)]
        text = joined(filler.take(rng, 200_000, chat=True)) + " ".join(replies)
        return set(re.findall(r"\w+", text.lower()))

    everyday = {"soup", "garden", "thanks", "monday", "biscuits"}
    assert everyday <= words(load_scenario("support"))
    assert not everyday & words(with_values("Soup", "garden", "thanks", "biscuit"))


@both_kinds
def test_acknowledgements_vary(path):
    filler, rng = load_filler(load_scenario("medicines"), path), random.Random(0)
    assert len({filler.acknowledge(rng) for _ in range(100)}) > 40


@both_layouts
def test_a_long_stretch_of_shipped_text_hardly_repeats(chat):
    turns = load_filler(load_scenario("lockers")).take(random.Random(0), 30_000, chat)
    said = [turn.text for turn in turns if turn.role == "user"]
    assert len(set(said)) > 0.95 * len(said)


@pytest.mark.parametrize("name", ["remarks", "exchanges", "acknowledgements"])
def test_shipped_text_is_well_formed(name):
    for wordings in read_templates(name):
        for wording in wordings:
            sentences = wording.split(" >> ")
            assert len(sentences) == (2 if name == "exchanges" else 1)
            for sentence in sentences:
                assert re.fullmatch(r"[A-Z][\w ,.'?!-]*[.?!]", sentence)
                assert not re.search(r"\ba [aeio]|\ban [^aeiouh]|  ", sentence, re.I), sentence


def test_values_that_leave_no_filler_are_refused():
    words = {word for lines in read_templates("remarks") for word in " ".join(lines).split()}
    with pytest.raises(InputError, match="common words"):
        load_filler(with_values(*{word.lower() for word in words}))
