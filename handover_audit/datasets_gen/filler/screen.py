"""Decides which text could state or change a fact of a scenario."""

from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.words import Vocabulary


class Screen:
    def __init__(self, scenario: Scenario) -> None:
        subjects = scenario.subjects + scenario.more_subjects
        self._vocabularies = {
            "names a value": Vocabulary(scenario.aliases),
            "names an attribute": Vocabulary({item.name: () for item in scenario.attributes}),
            "names a subject": Vocabulary(dict.fromkeys(subjects, ())),
        }

    def names(self, text: str) -> str | None:
        """Why `text` cannot be filler, or None if it can."""
        return next((why for why, words in self._vocabularies.items() if words.find(text)), None)
