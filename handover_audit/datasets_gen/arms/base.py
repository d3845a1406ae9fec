"""An arm turns a thread and a question into a prompt, perhaps with requests of its own."""

from collections.abc import Generator, Sequence

from pydantic import BaseModel, ConfigDict

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.rendering import Rendered
from handover_audit.datasets_gen.threads import Question

SHIPPING = """\
sheet = handover_audit.Sheet({})
# Whenever a fact changes:
sheet.set(subject, attribute, value)
# Before each request:
messages = sheet.apply(messages)"""


class ArmInfo(BaseModel):
    """What results carry of an arm. `Arm` describes the fields."""

    model_config = ConfigDict(from_attributes=True)

    label: str
    short: str
    title: str
    perfect_record: bool
    gives_answer: bool
    is_fix: bool
    at_run_time: bool


class Arm:
    """As it stands, the baseline: the thread and its question, with nothing added."""

    name = "none"
    label = "without the sheet"
    """To follow a figure."""
    short = "no sheet"
    """For a chart."""
    title = "The thread alone"
    """To start a sentence."""
    adds = "Nothing."
    """For a dataset's card."""
    perfect_record = False
    """It is handed the true facts, which a real system would have to keep for itself."""
    gives_answer = False
    """So it is a ceiling, and gets no verdict."""
    is_fix = False
    """A team could ship it. The baseline and the controls are not fixes."""
    at_run_time = False
    """Its text comes from `apply`, and is not in a dataset's rows."""
    rewrites = False
    """It may change the thread itself, and not only what stands before the question."""
    reads_memory = False
    """It sends no thread, but a readout of the memory that the `memory` option names."""
    code = ""
    """The lines that ship it."""

    @property
    def needs_facts(self) -> bool:
        """It cannot run on a transcript that lists none."""
        return self.name != BASELINE

    @property
    def makes_requests(self) -> bool:
        return type(self).requests is not Arm.requests

    def insert(self, thread: Rendered, question: Question) -> str:
        """The text that a row holds just before the question."""
        return ""

    def tokens(self, one_line: int, whole_sheet: int) -> int:
        """An estimate of what it adds, given a sheet's size."""
        return 0

    def requests(self, prompt: Prompt) -> Generator[list[Message], str, None]:
        """What the audited model is asked first, once for a thread. Each is sent its reply."""
        yield from ()

    def apply(self, prompt: Prompt, replies: Sequence[str]) -> Prompt:
        """The prompt to send, given the replies to `requests`."""
        return prompt


class SheetSized(Arm):
    def tokens(self, one_line: int, whole_sheet: int) -> int:
        return whole_sheet


BASELINE = Arm.name
