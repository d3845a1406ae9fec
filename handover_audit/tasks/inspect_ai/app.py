"""Registers the providers for a team's own system: an application, or an endpoint."""

from inspect_ai.model import ModelAPI, modelapi


@modelapi(name="handover-app")
def application() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.application import ApplicationAPI

    return ApplicationAPI


@modelapi(name="handover-endpoint")
def endpoint() -> type[ModelAPI]:
    from handover_audit.tasks.inspect_ai.endpoint import EndpointAPI

    return EndpointAPI
