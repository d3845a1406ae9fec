"""Keep a sheet for each of an agent's conversations. The frameworks' hooks are thin layers on this.

The stored history says which messages still count (`following`). Only what the model is given of
them is read (`reading`). All that is known of a conversation is one JSON value (`notes`).
"""

from handover_audit.handover.hooks.following import Message, message_fingerprint
from handover_audit.handover.hooks.keeper import Conversation, Facts, SheetKeeper
from handover_audit.handover.hooks.notes import Notes

__all__ = ["Conversation", "Facts", "Message", "Notes", "SheetKeeper", "message_fingerprint"]
