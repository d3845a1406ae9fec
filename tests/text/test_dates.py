from datetime import date, datetime, timedelta

import pytest

from handover_audit.text.dates import resolved, time_of

WEDNESDAY = date(2026, 3, 4)


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("Tomorrow at 3 pm", "2026-03-05 at 3 pm"),
        ("by the day before yesterday", "by 2026-03-02"),
        ("tomorrow's train", "2026-03-05's train"),
        ("in a week", "2026-03-11"),
        ("in twenty-one days", "2026-03-25"),
        ("two days from now", "2026-03-06"),
        ("this coming Saturday", "2026-03-07"),
        ("vor drei Tagen", "2026-03-01"),
        ("in einer Woche", "2026-03-11"),
        ("diesen Freitag", "2026-03-06"),
        ("hace dos días", "2026-03-02"),
        ("dentro de dos semanas", "2026-03-18"),
        ("mañana por la mañana", "2026-03-05 por la mañana"),
    ],
)
def test_a_sure_day_is_resolved_if_the_day_of_saying_is_known(said, meant):
    assert resolved(said, WEDNESDAY) == resolved(said, datetime(2026, 3, 4, 23)) == meant
    assert resolved(said, None) is None


@pytest.mark.parametrize(
    "said",
    [
        *("next Friday", "next week", "this Monday", "this Wednesday", "tonight", "in two months"),
        *("in a few days", "2-3 days ago", "two or three days ago", "1.5 weeks ago", "in 3 hours"),
        *("twenty one days ago", "2 days from today", "tomorrow week", "today or tomorrow"),
        *("two days later", "pasado mañana", "heute Morgen", "Friday after next", "in this week"),
        *("one-two days ago", "in next week", "in second week", "half a week ago"),
        *("in a day or two", "in two weeks from Friday", "in two-three days"),
    ],
)
def test_an_unsure_day_is_never_guessed(said):
    assert resolved(said, WEDNESDAY) is None


@pytest.mark.parametrize(
    "said", ["9 March", "Friday", "USA Today", "for two days", "am Morgen", "01/02/2026", "York"]
)
def test_anything_else_stays_as_said(said):
    assert resolved(said, WEDNESDAY) == resolved(said, None) == said


def test_this_friday_is_the_same_day_all_week_also_across_a_new_year():
    for friday in (date(2026, 3, 6), date(2026, 5, 1), date(2027, 1, 1)):
        for days in range(1, 5):
            assert resolved("this Friday", friday - timedelta(days)) == str(friday)


def test_a_time_in_milliseconds_is_read_from_a_reply_s_metadata():
    message = {"role": "assistant", "response_metadata": {"created_at": 1_709_542_800_000}}
    assert time_of(message).isoformat() == "2024-03-04T09:00:00+00:00"
