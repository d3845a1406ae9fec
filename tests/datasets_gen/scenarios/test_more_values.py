from collections import Counter
from itertools import permutations

import pytest

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.text.words import Vocabulary, fold

DRUG = "attributes:\n  - name: drug\n    values: [warfarin, heparin, apixaban]\n"
MORE = "    more_values: [{name: edoxaban, group: xabans, aliases: Lixiana}, dabigatran]\n"


def written(tmp_path, text):
    (tmp_path / "own.yaml").write_text(text)
    return str(tmp_path / "own.yaml")


@pytest.mark.parametrize(
    ("name", "digest"), [("medicines", "5f542606d3d581f0"), ("support", "277e0dc01a185f6d")]
)
def test_a_shipped_attribute_has_36_look_alikes_that_can_be_told_apart(name, digest):
    scenario = load_scenario(name)
    deep, known = scenario.with_more_values, Vocabulary(scenario.aliases)
    assert scenario.digest == digest != deep.digest
    assert load_filler(scenario).digest == load_filler(deep).digest == "cc9eb84705114c35"
    for attribute in deep.attributes:
        assert len(attribute.values) == 36
        assert min(Counter(value.group for value in attribute.values).values()) >= 4
    names = [value.name for attribute in deep.attributes for value in attribute.values]
    assert [(a, b) for a, b in permutations(map(fold, names), 2) if b.startswith(a)] == []
    assert [found.value for value in names for found in known.find(value)] == names


def test_more_values_are_read_and_kept_out_of_filler(tmp_path):
    scenario = load_scenario(written(tmp_path, DRUG + MORE))
    assert [value.name for value in scenario.attributes[0].more_values] == [
        "edoxaban",
        "dabigatran",
    ]
    assert scenario.aliases["edoxaban"] == ("Lixiana",)
    assert all(map(Screen(scenario).suspects, ["on Lixiana", "one of the xabans"]))


def test_more_values_change_no_shallow_prompt_nor_the_writers_requests(tmp_path):
    def asked(text):
        shape = {"only": "capacity", "levels": 2, "threads": 1, "arms": "none,written"}
        plan = make_plan(Options.parse({"scenario": written(tmp_path, text), **shape}))
        prompts = [Prompt.of(probe, plan.scenario) for probe in plan.probes()]
        return [
            (p.probe.id, p.messages, next(ARMS[p.probe.arm].requests(p), None)) for p in prompts
        ]

    assert asked(DRUG + MORE) == asked(DRUG)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("[Warfarin]", "line 4: the value 'Warfarin' is also on line 3"),
        ("[{name: edoxaban, aliases: [heparin]}]", "line 4: 'heparin' names both"),
        ("edoxaban", "line 4: `more_values` must be a list"),
        ("[drug]", "holds the value 'drug'"),
    ],
)
def test_more_values_are_checked_like_values(tmp_path, more, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(written(tmp_path, f"{DRUG}    more_values: {more}\n"))
