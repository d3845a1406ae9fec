"""`--find-limit`: search for the level at which recall crosses the bar."""

from handover_audit.runner.search.rounds import Search, check_searchable, find_limits

__all__ = ["Search", "check_searchable", "find_limits"]
