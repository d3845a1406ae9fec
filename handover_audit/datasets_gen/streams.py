"""Random streams that depend on their name alone."""

import hashlib
import json
import random


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def stream(*parts: object) -> random.Random:
    """Hashing, unlike seed + index, keeps neighbouring seeds from sharing items."""
    return random.Random(int(digest(*parts), 16))
