# ruff: noqa: RUF001
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handover_audit.errors import InputError
from handover_audit.text.words import Vocabulary, fold

FOUND = [
    ("pen|cup", "An open cupboard, a pencil", ""),
    ("insulin|insulin glargine", "Insulin  glargine, not insulin.", "insulin glargine|insulin"),
    ("insulin|insulin glargine", "**insulin** glargine", "insulin glargine"),
    ("insulin|insulin glargine", "insulin, glargine", "insulin"),
    ("insulin|insulin glargine", "insulin glargines", "insulin"),
    ("5 mg", "2.5 mg, 0,5 mg, 25 mg, .5 mg, 1/5 mg, 2-5 mg, 5 mgs, B5 mg", ""),
    ("5 mg", "5mg, 5\u00a0MG, a 5-mg pill.5 mg", "5 mg|5 mg|5 mg|5 mg"),
    ("0.5 mg|1000 mg", "0,5mg .5 mg 1,000 mg", "0.5 mg|0.5 mg|1000 mg"),
    ("2 mg", "½ mg", ""),
    ("ORD-1234", "ord–1234, ORD 1234, #ORD1234.", "ORD-1234|ORD-1234|ORD-1234"),
    ("ORD-1234", "ORD-12345 ORD-1234-5 ORD-1234B ORD-1234-B WORD-1234", ""),
    ("#1234", "order 1234", "#1234"),
    ("12 Oak St., Leeds", "12 Oak St Leeds; 12 oak st, leeds", "12 Oak St., Leeds|" * 2),
    ("12 Oak Street", "112 Oak Street, 12b Oak Street", ""),
    ("C|C++|C#", "C++, C# and C.", "C++|C#|C"),
    ("C", "C++ or C#", ""),
    ("C#|.NET", "a net in C", ""),
    ("A+|A-|AB+", "A-, AB+ or A+", "A-|AB+|A+"),
    ("1.1|1.10", "1.10, then 1.1. Not 1.1.2", "1.10|1.1"),
    ("007", "7 or 007", "007"),
    ("lamp", "_lamp_ __lamp__ *lamp* `lamp` the lamp’s", "lamp|" * 5),
    ("lamp|drum", "lamp/drum lamp+drum lamp—drum lamp-drum", "lamp|drum|" * 4),
    ("S|M|don", "It's what I'm told, don't ask", ""),
    ("Eliquis", "Eliquis™ ELIQUIS® Ｅｌｉｑｕｉｓ Eli\u00adquis\u200e", "Eliquis|" * 4),
    ("Straße|İzmir|café", "STRASSE izmir cafe\u0301", "Straße|İzmir|café"),
    ("варфарин", "Он принимает Варфарин.", "варфарин"),
    ("胰岛素|甘精胰岛素|5 mg", "他用甘精胰岛素5mg而非胰岛素。", "甘精胰岛素|5 mg|胰岛素"),
    ("パン|ワルファリン", "パンダはワルファリンを飲む", "ワルファリン"),
    ("ยา|แมว|มา", "เขากินยากับแมวเมา", "ยา|แมว"),
    ("와파린|사과", "와파린을 먹고 사과나무와 풋사과, 와파린입니다", "와파린|와파린"),
    ("apixaban", "apixaban을, 服用apixaban了", "apixaban|apixaban"),
    ("कम|दवा", "कमी दवाई दवा।", "दवा"),
    ("قلم|كتاب", "القلم وكتاب", "قلم|كتاب"),
]


@pytest.mark.parametrize(("values", "text", "expected"), FOUND)
def test_finds_whole_values_only(values, text, expected):
    vocabulary = Vocabulary(dict.fromkeys(values.split("|"), ()))
    assert "|".join(m.value for m in vocabulary.find(text)) == expected.rstrip("|")


def test_an_alias_is_reported_as_its_value_at_folded_offsets():
    text = "  Große   Dosis ELIQUIS"
    (mention,) = Vocabulary({"apixaban": ["Eliquis", "Apixaban"]}).find(text)
    assert mention.value == "apixaban"
    assert fold(text)[mention.start : mention.end] == "eliquis"


@pytest.mark.parametrize(
    ("aliases", "cause"),
    [
        ({"5 mg": [], "5MG": []}, "names both"),
        ({"apixaban": ["thinner"], "warfarin": ["Thinner"]}, "names both"),
        ({"lamp": [" \u200b"]}, "blank name"),
    ],
)
def test_names_that_cannot_be_told_apart_are_refused(aliases, cause):
    with pytest.raises(InputError, match=cause):
        Vocabulary(aliases)


def test_fold_keeps_line_breaks_only():
    assert fold(" “It’s”\t A \r\n\r\n b ") == '"it\'s" a\nb'


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(min_size=1, max_size=12).filter(fold))
def test_any_value_is_found_in_itself(value):
    assert [m.value for m in Vocabulary({value: []}).find(value)] == [value]
