from handover_audit.datasets_gen.arms.base import Arm
from handover_audit.datasets_gen.rendering import Rendered, sheet_text
from handover_audit.datasets_gen.threads import Question


class Restate(Arm):
    """The most that any sheet could buy."""

    name = "restate"
    label = "answer restated (a ceiling)"
    short = "ceiling"
    title = "Restating the answer"
    adds = "The asked fact alone. It gives the answer away, so it is a ceiling."
    perfect_record = gives_answer = True

    def insert(self, thread: Rendered, question: Question) -> str:
        asked = {fact: value for fact, value in thread.facts.items() if fact == question.fact}
        return sheet_text(thread.design.scenario, asked)

    def tokens(self, one_line: int, whole_sheet: int) -> int:
        return one_line
