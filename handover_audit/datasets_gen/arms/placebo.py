from handover_audit.datasets_gen.arms.base import SheetSized
from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.rendering import Rendered
from handover_audit.datasets_gen.streams import stream
from handover_audit.datasets_gen.threads import Question
from handover_audit.datasets_gen.tokens import estimate_tokens


class Placebo(SheetSized):
    """Shows whether the sheet's length alone explains what it does."""

    name = "placebo"
    label = "with a placebo"
    short = "placebo"
    title = "The placebo"
    adds = "Neutral text as long as the sheet."

    def insert(self, thread: Rendered, question: Question) -> str:
        rng = stream("placebo", thread.design.seed, thread.name)
        small_talk = load_filler(thread.design.scenario)
        turns = small_talk.take(rng, estimate_tokens(thread.sheet), chat=False)
        return "\n".join(turn.text for turn in turns)
