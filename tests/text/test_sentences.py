import pytest
from hypothesis import given
from hypothesis import strategies as st

from handover_audit.text.sentences import sentence_spans, sentences


@pytest.mark.parametrize(
    "parted",
    [
        "Prof. Rao is in bed 4.| He takes 2.5 mg, i.e. half.| Ellen M. Sanford agrees.",
        "ok?| fine.| no.| make it thai",
        "OK.| That is fine with me.| Can you find No. 5?",
        'He\'s 5" tall.| Mei is in York.| Tom is 6" tall.',
        '**Apixaban.**| He said "Stop!" and left.| (It is over.)| "Go."',
        "Write to a.b@example.com about ASP.NET.| Thanks",
        "a list|\n\n- of things|\r\nwith no stops",
        "他在北京。|她在上海。",
        "Half a character \ud83d is kept.| So is 😀.| Yes",
    ],
)
def test_text_is_split_where_a_reader_would(parted):
    assert sentences(parted.replace("|", "")) == [each.strip() for each in parted.split("|")]


@given(st.text("aB5 .!?\n\"'()*。é😀\u2028", max_size=60))
def test_spans_hold_all_of_the_text_once(text):
    pieces = [text[start:end] for start, end in sentence_spans(text)]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
