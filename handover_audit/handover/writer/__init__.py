"""A model reads each message and says what changed, and its reply is checked before it counts."""

from handover_audit.handover.writer.context import RECENT_TURNS
from handover_audit.handover.writer.reply import NO_CHANGE
from handover_audit.handover.writer.updating import Request, SheetWriter

__all__ = ["NO_CHANGE", "RECENT_TURNS", "Request", "SheetWriter"]
