import pytest

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.errors import InputError


def plan(on_engine=False, **given):
    return make_plan(Options.parse(given), on_engine)


def levels(design):
    return sorted({level for _, level in design.conditions})


@pytest.mark.parametrize(
    "given",
    [
        "1,2",
        "2, 1,",
        ["1", "2"],
        [1, 2],
        "update_depth=1,2",
        ["update_depth=1", "2", "capacity=8"],
        {"handover_update_depth": [1, 2]},
    ],
)
def test_levels_as_each_framework_delivers_them(given):
    assert levels(plan(only="update_depth", levels=given).designs[0]) == [1, 2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"only": "capacity", "levels": 5_000}, "5,000 facts.*2,544"),
        ({"only": "capacity", "levels": 0}, "at least 1 fact"),
        ({"only": "position", "levels": 101}, "0 to 100"),
        ({"only": "eviction", "levels": 10**9}, "2,000,000 tokens"),
        ({"only": "eviction", "levels": 20}, "alone take about"),
        ({"only": "eviction", "facts": 3}, "at least 8 facts"),
        ({"only": "update_depth", "levels": 10**6}, "20,000 updates"),
        ({"only": "update_depth", "update_slots": 2}, "raise it to at least 3"),
        ({"only": "capacity", "facts": 3}, "level sets"),
        ({"only": "capacty"}, "Did you mean 'capacity'"),
        ({"only": "delay", "variants": "loud"}, "neutral, similar"),
        ({"levels": "1,2"}, "which measurement"),
        ({"levels": "delay=-1"}, "levels"),
        ({"levels": "delay=1.5"}, "levels"),
        ({"levels": "delay="}, "levels"),
        ({"arms": "none,shet"}, "'sheet'"),
        ({"threads": 0}, "threads"),
        ({"thread": 8}, "Did you mean 'threads'"),
        ({"preset": "huge"}, "'quick'"),
    ],
)
def test_an_impossible_request_names_its_limit(given, message):
    with pytest.raises(InputError, match=message):
        plan(**given)


def test_a_preset_level_beyond_the_scenario_is_set_aside_but_a_typed_one_is_refused(tmp_path):
    file = tmp_path / "small.yaml"
    file.write_text(
        "subjects: [Ann, Bo, Cy, Di, Ed, Flo, Gus, Hal, Ida]\n"
        "attributes:\n  - name: tool\n    values: [saw, drill, plane, chisel]\n"
    )
    made = plan(scenario=str(file), preset="standard", only="capacity,update_depth")
    assert levels(made.designs[0]) == [2, 8]
    assert {each[:2] for each in made.skipped} == {
        ("capacity", "lookalike"),
        ("update_depth", "indirect"),
    }
    assert plan(scenario=str(file), preset="standard", only="update_depth", levels=2).skipped
    with pytest.raises(InputError, match="indirect questions"):
        plan(scenario=str(file), only="update_depth", variants="indirect")


def test_quick_runs_cache_policies_on_the_engine_and_eviction_elsewhere():
    assert plan(preset="quick").designs[-1].measurement == "eviction"
    assert plan(True, preset="quick").designs[-1].measurement == "cache_policy"
    assert plan(True, preset="quick", levels="eviction=500").designs[-1].measurement == "eviction"


def test_long_reaches_frontier_sizes_and_stops_at_the_window():
    designs = plan(preset="long").designs
    assert [levels(design)[-1] for design in designs] == [2_000, 100, 10**6, 400, 10**6, 200, 100]
    assert levels(plan(preset="long", window=10_000, only="eviction").designs[0]) == [
        1_000,
        4_000,
        8_000,
    ]
