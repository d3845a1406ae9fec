"""Why a chat API says that a reply ended. Gateways pass on their providers' own words."""

from handover_audit.scorers.records import ReplyEnding

_REASONS: dict[ReplyEnding, tuple[str, ...]] = {
    "stop": ("", "stop", "eos", "eos_token", "stop_sequence", "end_turn", "complete"),
    "max_tokens": ("length", "max_tokens"),
    "tool_call": ("tool_calls", "function_call", "tool_use"),
    "filtered": ("content_filter", "safety", "sensitive", "recitation"),
    "refused": ("refusal",),
}
_GAVE_UP = ("error", "abort", "insufficient_system_resource", "network_error")


def ending_of(reason: str | None) -> ReplyEnding | None:
    """None for any other reason: the reply was cut short, though not at our limit."""
    return next((end for end, words in _REASONS.items() if (reason or "").lower() in words), None)


def gave_up(reason: str | None) -> bool:
    """The server failed part of the way through, so the text is no reply."""
    return (reason or "").lower() in _GAVE_UP
