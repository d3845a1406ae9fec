"""Word lists and trials for the Tulving-Watkins test."""
