from handover_audit.datasets_gen.arms.base import SHIPPING, SheetSized
from handover_audit.datasets_gen.rendering import Rendered
from handover_audit.datasets_gen.threads import Question


class WholeSheet(SheetSized):
    """The current facts, rewritten and placed last, where no old value stands among them."""

    name = "sheet"
    label = "with the sheet"
    short = "sheet"
    title = "The sheet"
    adds = "The true current value of every fact in the thread."
    is_fix = perfect_record = True
    code = SHIPPING.format("")

    def insert(self, thread: Rendered, question: Question) -> str:
        return thread.sheet
