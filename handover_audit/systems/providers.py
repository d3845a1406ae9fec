"""Registers our Inspect providers: a team's application or agent, and an endpoint."""

from inspect_ai.model import ModelAPI, modelapi


@modelapi(name="handover-app")
def application() -> type[ModelAPI]:
    from handover_audit.systems.hosting import ApplicationAPI

    return ApplicationAPI


@modelapi(name="handover-agent")
def agent() -> type[ModelAPI]:
    from handover_audit.systems.agent import AgentAPI

    return AgentAPI


@modelapi(name="handover-endpoint")
def endpoint() -> type[ModelAPI]:
    from handover_audit.systems.endpoint import EndpointAPI

    return EndpointAPI
