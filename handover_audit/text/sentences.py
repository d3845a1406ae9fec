"""Text -> sentences."""

from sentencex import segment


def sentences(text: str) -> list[str]:
    """A line break ends one too."""
    pieces = (piece.strip() for line in text.splitlines() for piece in segment("en", line))
    return [piece for piece in pieces if piece]
