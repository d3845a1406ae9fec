"""What a comparison's first screen says."""

import pytest
from results.known_records import always, compared, records, run_of

from handover_audit.report.comparison import comparison_page

pytestmark = pytest.mark.usefixtures("no_pages")
ARMS = ("none", "sheet")


def never(thread, level, arm):
    return False


@pytest.mark.parametrize(
    ("first", "second", "status", "headline"),
    [
        (always, always, "inconclusive", "No change can be shown from A to B"),
        (never, always, "pass", "B is better than A"),
        (always, never, "fail", "B is worse than A"),
        (
            lambda t, level, arm: level == 2,
            lambda t, level, arm: level == 8,
            "fail",
            "B is better than A in places, and worse in others",
        ),
        (
            never,
            lambda t, level, arm: arm == "sheet",
            "inconclusive",
            "B is better than A when both run with the sheet; no change can be shown without the "
            "sheet",
        ),
    ],
)
def test_the_headline_says_which_way_and_in_which_arm(first, second, status, headline):
    page = comparison_page(compared(*(run_of(records(r, 16, arms=ARMS)) for r in (first, second))))
    assert f"<span>{headline}</span>" in page and f'class="card lead {status}"' in page
    assert ("had a perfect record" in page) == (first is not second)
    assert "All measurements" not in page


def test_better_is_not_passed_off_as_safe():
    second = records(lambda t, *_: t % 4 > 0, 40)
    page = comparison_page(compared(run_of(records(never, 40)), run_of(second)))
    assert "<span>B is better than A</span>" in page and "it is not shown to be safe" in page


def test_unclear_replies_are_not_passed_off_as_a_change_of_verdict():
    first = records(never, 6)
    for record in first[2:]:
        record.outcome = "unclear"
    page = comparison_page(compared(run_of(first), run_of(records(never, 6))))
    assert "Their own verdicts differ, but that does not show that the runs do." in page
    assert "A: 10 replies were unclear" in page and "scored in both runs" in page


def test_a_files_digest_is_shown_only_to_tell_namesakes_apart():
    def labels(*models):
        settings = [{"model": m, "model_settings": {"source": n}} for n, m in enumerate(models)]
        return compared(*(run_of(records(always, 1), **each) for each in settings)).labels

    assert labels("a.py", "b.py") == ["A: a.py", "B: b.py"]
    assert labels("a.py", "a.py") == ["A: a.py (source=0)", "B: a.py (source=1)"]
