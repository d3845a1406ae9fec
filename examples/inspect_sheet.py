"""An Inspect task with a handover sheet.

inspect eval examples/inspect_sheet.py --model MODEL
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate

from handover_audit.tasks.inspect_ai.sheet_solver import handover_sheet


@task
def deliveries() -> Task:
    sample = Sample(
        input="Ravi was in Leeds and has moved to York. Mei is in Bath. Which city is Ravi in?",
        target="York",
        metadata={"facts": {"Ravi": {"city": "York"}, "Mei": {"city": "Bath"}}},
    )
    return Task(dataset=[sample], solver=[handover_sheet("facts"), generate()], scorer=match())
