"""Text -> sentences, by sentencex, which knows abbreviations and every script's full stop."""

import re
from collections.abc import Iterator

from sentencex import get_sentence_boundaries

# Blanked out first. sentencex takes all between two such marks for one sentence, even between the
# inches of 5" and 6", and its time grows with the square of their number.
_MARKS = re.compile(r"""[][(){}"*`@«»“”„「」『』《》〈〉]|(?<!\w)['‘’‚‹›]|['‘’‹›](?!\w)""")  # noqa: RUF001
# It takes these everyday words for abbreviations, as in "No. 5", "OK." for Oklahoma and "Ill."
_WORDS = re.compile(r"(?i)\b(?:no|ok|me|may|ill|miss|art|fed|id|ken|min|sec)(?=\.\s+[^\s\d#])")
_CLOSING = re.compile(r"""[])}"*`»”」』》〉'’]*""")  # noqa: RUF001
_GOES_ON = re.compile(r"\s*[a-z,;:]")


def sentences(text: str) -> list[str]:
    """A line break ends one too."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends, less the space around it."""
    offset = 0
    for line in text.splitlines(keepends=True):
        start = 0
        for end in (*_ends(line), len(line)):
            if sentence := line[start:end].strip():
                first = offset + line.index(sentence, start)
                yield first, first + len(sentence)
            start = end
        offset += len(line)


def _ends(line: str) -> Iterator[int]:
    # Half a character, as JSON's escapes can give, is no text to the library.
    plain = _MARKS.sub(" ", line.encode(errors="replace").decode())
    plain = _WORDS.sub(lambda word: "x" * len(word[0]), plain)
    for found in get_sentence_boundaries("en", plain):
        stop = found["start_index"] + len(found["text"].rstrip())
        end = closing.end() if (closing := _CLOSING.match(line, stop)) else stop
        inside_a_word = line[stop - 1].isascii() and not line[end : end + 1].isspace()
        quoted_in_passing = end > stop and _GOES_ON.match(line, end)
        if stop > found["start_index"] and not inside_a_word and not quoted_in_passing:
            yield end
