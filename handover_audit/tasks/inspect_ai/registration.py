"""The entry point that Inspect loads."""

from inspect_ai.model import ModelAPI, modelapi


@modelapi(name="handover")
def handover() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.backend import HandoverAPI

    return HandoverAPI
