from pathlib import Path

import pytest
from scorers.wordings import readings, wordings

CASES = Path(__file__).parents[1] / "cases" / "reply_wordings.txt"


@pytest.mark.parametrize(("offered", "wording"), list(wordings(CASES)))
def test_what_is_offered_does_not_depend_on_which_value_is_right(offered, wording):
    for scored, expected in readings(offered, wording):
        assert scored == expected
