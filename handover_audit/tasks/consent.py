"""Real chats leave the machine only when the user says so."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from handover_audit.errors import InputError


def is_loopback(url: str | None) -> bool:
    host = urlsplit(url or "").hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def refusal_to_send(filler: str | None, model: str, remedy: str) -> InputError:
    return InputError(
        f"The messages in {filler} would leave this machine for {model}. Names, phone numbers and "
        f"email addresses are replaced, but nothing else is. To send them, {remedy}."
    )
