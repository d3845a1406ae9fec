"""Real chats leave the machine only when the user says so."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from handover_audit.datasets_gen.options import Options
from handover_audit.errors import InputError

OWN_CODE = ("handover-app", "handover-agent")
_IN_PROCESS = ("handover", *OWN_CODE, "hf", "mockllm", "transformer_lens", "nnterp")
_LOCAL_BY_DEFAULT = ("ollama", "vllm", "sglang", "llama-cpp-python")


def reaches_only_this_machine(model: str, url: str | None) -> bool:
    """For an Inspect model name, and the address that it was given if any."""
    provider = model.partition("/")[0]
    if provider in _IN_PROCESS:
        return True
    if model.endswith((":cloud", "-cloud")):  # A local Ollama passes these on to its own service.
        return False
    return is_loopback(url) if url else provider in _LOCAL_BY_DEFAULT


def holds_history(provider: str, url: str | None) -> bool:
    """Whether more than a bare model may answer, and so decide what is kept of earlier turns."""
    if provider == "openai":  # Its client is the usual way to reach an endpoint of one's own.
        names = ("OPENAI_BASE_URL", "INSPECT_EVAL_MODEL_BASE_URL")
        return bool(url or any(map(os.environ.get, names)))
    return provider in (*OWN_CODE, "handover-endpoint", "openai-api")


def is_loopback(url: str | None) -> bool:
    host = urlsplit(url or "").hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def refusal_to_send(options: Options, model: str, remedy: str) -> InputError:
    if options.transcripts:
        files = " and ".join(filter(None, [options.transcripts, options.filler]))
        return InputError(
            f"The messages in {files} would leave this machine for {model}. Transcripts go exactly "
            f"as they are, names and all. To send them, {remedy}."
        )
    filler = options.filler or options.dataset
    return InputError(
        f"The messages in {filler} would leave this machine for {model}. Names, phone numbers and "
        f"email addresses are replaced, but nothing else is. To send them, {remedy}."
    )
