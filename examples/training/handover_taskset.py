"""The train split as a taskset for verifiers 0.4, with `score_reply` as the reward.

    handover-audit generate --preset bench --split train --out train-rows
    PYTHONPATH=. vf-eval handover-taskset --env.taskset.dataset train-rows --model MODEL ...

docs/training.md has the whole command, and how to install both packages.
"""

from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf
from datasets import load_dataset
from verifiers.v1.harnesses.null import NullHarness

from handover_audit import score_reply

# The harness that is exported is the default. verifiers' own would give the model a shell.
__all__ = ["HandoverTaskset", "NullHarness"]


class HandoverData(vf.TaskData):
    row: dict[str, Any]


class HandoverTask(vf.Task[HandoverData]):
    @vf.reward(weight=1.0)
    async def handover(self, trace: vf.Trace) -> float:
        return score_reply(self.data.row, trace.last_reply, truncated=trace.is_truncated)


class HandoverConfig(vf.TasksetConfig):
    dataset: str = "train-rows"
    """A folder from `generate`, or its Hub id."""


class HandoverTaskset(vf.Taskset[HandoverTask, HandoverConfig]):
    def load(self) -> Iterator[HandoverTask]:
        for row in load_dataset(self.config.dataset, split="train"):
            (message,) = row.pop("messages")
            data = HandoverData(id=row["id"], prompt=message["content"], row=row)
            yield HandoverTask(data, self.config.task)
