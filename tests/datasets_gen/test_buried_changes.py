"""A change, and then distance."""

from pathlib import Path

import pytest
import readers
from harnesses import probes

CHAT = str(Path(__file__).parents[2] / "examples/family-chat.txt")


def longest(**options):
    """The longest gap after a change, and the longest eviction thread."""
    found = probes(threads=1, arms="none", **options)
    return [max(p.level for p in found if p.variant == each) for each in ("updated", "start")]


@pytest.mark.parametrize("layout", ["message", "chat"])
@pytest.mark.parametrize("filler", [None, CHAT])
def test_forty_messages_follow_the_last_change(layout, filler):
    for probe in probes(
        only="update_depth", variants="buried", arms="none", threads=4, layout=layout, filler=filler
    ):
        content = probe.content()
        parts = [message["content"] for message in content.messages]
        parts = parts if layout == "chat" else parts[-1].splitlines()
        assert probe.stale and len(parts[parts.index(content.statements[-1].text) + 1 : -1]) >= 40


def test_buried_and_updated_differ_from_their_baselines_in_one_thing():
    plain, buried = probes(
        only="update_depth", variants="plain,buried", levels=3, arms="none", threads=1, questions=1
    )
    assert plain.content().statements == buried.content().statements
    neutral, updated = probes(
        only="delay", variants="neutral,updated", arms="none", threads=1, questions=1
    )
    assert (updated.question, updated.stale) == (neutral.question, (neutral.answer,))
    assert readers.text_of(neutral.content().messages)[-900:] in readers.text_of(
        updated.content().messages
    )


@pytest.mark.parametrize("preset", [None, "quick", "standard", "long"])
def test_they_run_by_default_and_a_change_is_tested_at_the_longest_length(preset):
    options = {"preset": preset, "window": 50_000}
    changed, unchanged = longest(**options)
    assert changed == unchanged
    assert "buried" in {p.variant for p in probes(only="update_depth", threads=1, **options)}


def test_the_longest_length_follows_the_levels_and_fits_the_window():
    assert longest(levels="eviction=20000") == [20_000, 20_000]
    found = probes(preset="standard", window=8_192, threads=1, scenario="medicines")
    fitting = max((p for p in found if p.variant == "updated"), key=lambda probe: probe.tokens)
    assert 7_500 < fitting.level < fitting.tokens <= 8_192


def test_the_essay_keeps_its_own_variants():
    assert not {"buried", "updated"} & {p.variant for p in probes(preset="essay", threads=1)}
