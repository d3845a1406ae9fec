"""The handover sheet, and a writer that keeps one up to date."""

from handover_audit.handover.changes import Change
from handover_audit.handover.sheet import Gate, Sheet
from handover_audit.handover.writer import SheetWriter

__all__ = ["Change", "Gate", "Sheet", "SheetWriter"]
