"""A thread to look at, so that a scenario's wording can be checked by eye."""

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.scenarios import load_scenario


def sample_thread(scenario: str) -> str:
    facts = min(3, load_scenario(scenario).most_facts)
    shape = {"only": "update_depth", "levels": 2, "facts": facts, "questions": 1, "arms": "sheet"}
    probe = next(make_plan(Options.parse({"scenario": scenario, **shape})).probes())
    turns = [f"{turn['role']}: {turn['content']}" for turn in probe.content().messages]
    return "\n".join([*turns, "", f"Right answer: {probe.answer}"])
