"""Templates with `{this|that}` choices. The shipped ones, one a line, also use `<named>` lists."""

import math
import re
from functools import cache
from importlib.resources import files

MOST_WORDINGS = 24
REPLY_MARK = " >> "
"""In an exchange, it stands between what the user says and the reply."""
_CHOICE = re.compile(r"\{(.*?)\}")
_NAMED = re.compile(r"<(\w+)>")
# A prime, so its multiples reach distinct combinations and move every choice at once.
_STRIDE = 7919


@cache
def read_templates(name: str) -> tuple[tuple[str, ...], ...]:
    """Each template of text/<name>.txt, as its wordings."""
    lists = dict(line.split(" = ") for line in _lines("lists"))
    return tuple(
        wordings_of(_NAMED.sub(lambda found: f"{{{lists[found[1]]}}}", line))
        for line in _lines(name)
    )


def _lines(name: str) -> list[str]:
    text = (files(__package__) / "text" / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def wordings_of(template: str) -> tuple[str, ...]:
    parts = [part.split("|") if n % 2 else [part] for n, part in enumerate(_CHOICE.split(template))]
    combinations = math.prod(map(len, parts))
    wordings = []
    for step in range(min(combinations, MOST_WORDINGS)):
        number = (len(template) + step * _STRIDE) % combinations
        chosen = []
        for options in parts:
            number, index = divmod(number, len(options))
            chosen.append(options[index])
        wordings.append("".join(chosen))
    return tuple(wordings)
