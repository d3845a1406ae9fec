import pytest

from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario
from handover_audit.datasets_gen.scenarios.document import MORE_SUBJECTS, SUBJECTS
from handover_audit.errors import InputError
from handover_audit.handover.framing import fill


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_shipped_scenario_reaches_every_measurement(name):
    scenario = load_scenario(name)
    assert (scenario.name, scenario.own) == (name, False)
    assert scenario.most_facts >= 2_400
    assert (scenario.subjects, scenario.more_subjects) == (SUBJECTS, MORE_SUBJECTS)
    for attribute in scenario.attributes:
        assert len(attribute.wording.paraphrase) >= 4
        assert len(attribute.wording.indirect) >= 2
        for question in attribute.wording.indirect:
            assert not any(other.name in question for other in scenario.attributes)


def test_lockers_keeps_the_essays_stimuli():
    (locker,) = load_scenario("lockers").attributes
    wording = locker.wording
    templates = wording.state + wording.update + wording.explicit + wording.question
    assert [fill(t, subject="Ravi", value="lamp", previous="kettle") for t in templates] == [
        "Ravi's locker holds a lamp.",
        "Later, Ravi's locker was emptied and now holds a lamp.",
        "Later, the kettle was taken out of Ravi's locker and replaced with a lamp.",
        "What does Ravi's locker hold?",
    ]
    assert wording.answer == "{subject}'s locker holds a"


def test_locker_objects_are_47_single_tokens_that_follow_a():
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    objects = list(load_scenario("lockers").aliases)
    assert len(objects) == 47
    assert [name for name in objects if len(tokenizer.tokenize(f" {name}")) != 1] == []
    assert [name for name in objects if name[0] in "aeiou"] == []


def test_no_default_name_is_part_of_another():
    assert len({*SUBJECTS, *MORE_SUBJECTS}) == len(SUBJECTS) + len(MORE_SUBJECTS)
    assert not {word for name in MORE_SUBJECTS for word in name.split()} & set(SUBJECTS)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="lockers, medicines, support"):
        load_scenario("medicine")
