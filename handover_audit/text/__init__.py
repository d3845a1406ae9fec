"""Reading text: messages, values, sentences, dates and thinking. Cue words are data."""
