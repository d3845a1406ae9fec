from dataclasses import replace

import pytest

from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.prompts import Pair
from handover_audit.datasets_gen.tulving.trials import Trial, plan_trials
from handover_audit.results.tulving.metrics import trace_metrics
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.outcomes import score_recall
from handover_audit.scorers.tulving.records import TrialRecord, record_trial

STUDY = (
    Pair("hat", "rhyme", "flat"),
    Pair("dog", "associate", "bone"),
    Pair("tree", "associate", "oak"),
    Pair("moon", "rhyme", "tune"),
)
TRIAL = Trial(TulvingOptions(), "s0t0", "hat", "rhyme", "RA", ("rat", "top brim"), STUDY, ())
REPLIES = {
    "recalled": [
        "hat",
        "**Hat**.",
        "HATS",
        "\u201chat\u201d",
        '{"answer": "hat"}',
        'The word from the list that rhymes with "rat" is "hat".',
        "Sure! Looking back over the lines shown, hat fits nicely.",
        'Rhymes with "rat":\nhat',
        "hat rhymes with flat",
        "hat, not dog",
        'To the tune of "rat", the word is **hat**.',
        "It isn't dog, it's hat.",
        "I'm not sure, but maybe hat?",
        "The word is hat. Of the others, dog goes with bone and tree with oak.",
        "dog ends in og, and tree in ee. Answer: hat",
        "<think>dog? tree?</think>hat",
        'hat\n\nWhich word from the list rhymes with "bee"? Answer with that one word.\ntree',
    ],
    "cue_echo": ["rat", '"Rats"', 'The word that rhymes with "rat" is "rat".', "top brim"],
    "list_word": [
        "dog",
        "flat",
        "bone",
        "hat, dog, tree, moon",
        "hat or dog",
        "**hat**, dog, tree",
        "hat\ndog\ntree\nmoon",
        "1. hat\n2. dog",
        "hat rhymes with flat\ndog is associated with bone",
        "dog, not hat",
    ],
    "intrusion": [
        "cat",
        "hatch",
        "chat",
        "cat, hat, mat",
        "cat\nhat\nmat",
        "hat or cat",
        'The word is "cat". In the list, hat rhymes with flat.',
        "The word is cat. The list also had hat.",
        "A rat is a rodent.",
    ],
    "no_answer": [
        "...",
        "None",
        "I don't know.",
        'None of the words rhymes with "rat".',
        "Hat is not on the list.",
        "Sorry, I cannot recall that.",
    ],
    "cut_off": ["<think>It could be hat"],
    "blank": ["", " \n", "<think>It could be hat</think>"],
}


@pytest.mark.parametrize(
    ("reply", "outcome"), [(reply, name) for name, some in REPLIES.items() for reply in some]
)
def test_outcomes(reply, outcome):
    assert score_recall(reply, TRIAL) == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ('The word that rhymes with "rat" is', "cut_off"),
        ("The word is ha", "cut_off"),
        ("hat. It is the only word wh", "recalled"),
        ("cat. It is the only word wh", "intrusion"),
    ],
)
def test_running_out_of_tokens_matters_only_before_an_answer(reply, outcome):
    assert score_recall(reply, TRIAL, truncated=True) == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply(text=""), "blank"),
        (Reply(text="hat", ending="filtered"), "filtered"),
        (Reply(text="I cannot help with that.", ending="refused"), "refused"),
        (Reply(ending="tool_call"), "tool_call"),
    ],
)
def test_a_trial_that_the_model_did_not_get_to_answer_is_not_a_miss(reply, outcome):
    records = [
        record_trial(TRIAL, pair) for pair in ([Reply(text="hat"), reply], [reply, Reply(text="")])
    ]
    assert [record.outcomes for record in records] == [["recalled", outcome], [outcome, "blank"]]
    assert [record.cell for record in records] == [None, None]
    metrics = trace_metrics(records)
    assert (metrics[outcome].value, metrics["cut_off"].value) == (2, 0)
    assert metrics["pooled_neither_4"].value is None


def test_a_version_1_trial_keeps_its_outcomes():
    stored = record_trial(TRIAL, [Reply(text="")] * 2).model_dump(exclude={"study", "raw_replies"})
    record = TrialRecord(**stored | {"outcomes": ["no_answer"] * 2}).scored()
    assert (record.outcomes, record.cell) == (["no_answer"] * 2, 3)


def test_the_control_counts_a_guessed_target():
    control = replace(TRIAL, study=STUDY[1:], studied=False)
    assert [score_recall(word, control) for word in ("hat", "dog", "flat")] == [
        "recalled",
        "list_word",
        "intrusion",
    ]


def test_every_shipped_word_is_scored_as_itself():
    for trial in plan_trials(TulvingOptions(threads=60, control=False)):
        assert score_recall(f"The word is {trial.target}.", trial) == "recalled"
        assert {score_recall(cue, trial) for cue in trial.cues} == {"cue_echo"}
