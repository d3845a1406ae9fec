"""The people that facts are about, where a scenario names none."""

from importlib.resources import files

_GIVEN, _MORE_GIVEN, _SURNAMES = (
    block.split() for block in files(__package__).joinpath("names.txt").read_text().split("\n\n")
)

SUBJECTS = tuple(_GIVEN)
# These share no word with SUBJECTS, so a question about "Ravi" fits one person only.
MORE_SUBJECTS = tuple(f"{given} {surname}" for surname in _SURNAMES for given in _MORE_GIVEN)
