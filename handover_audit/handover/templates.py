"""Fill {name} slots by plain substitution, so that users' text is never evaluated."""

import re

SLOT = re.compile(r"\{(subject|attribute|value|previous)\}")


def fill(template: str, **slots: str) -> str:
    return SLOT.sub(lambda slot: slots.get(slot[1], slot[0]), template)
