"""Registers our Inspect providers: the engine, a team's application, and an endpoint."""

from inspect_ai.model import ModelAPI, modelapi


@modelapi(name="handover")
def handover() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.backend import HandoverAPI

    return HandoverAPI


@modelapi(name="handover-app")
def application() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.application import ApplicationAPI

    return ApplicationAPI


@modelapi(name="handover-endpoint")
def endpoint() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.endpoint import EndpointAPI

    return EndpointAPI
