"""Replies to outcomes, and outcomes to valences, for the Tulving-Watkins test."""
