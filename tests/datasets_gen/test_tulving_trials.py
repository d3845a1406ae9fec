import subprocess
import sys
from collections import Counter
from functools import cache

import pronouncing
import pytest

from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.tulving.entries import shipped_entries
from handover_audit.datasets_gen.tulving.kinds import kinds_asked
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import VERSION, plan_trials
from handover_audit.errors import InputError

ENTRIES = {entry.target: entry for entry in shipped_entries()}
rhymes = cache(lambda word: set(pronouncing.rhymes(word)))


def plan(**options):
    return plan_trials(TulvingOptions.parse(options))


@pytest.mark.parametrize(("level", "targets"), [(4, 16), (12, 24), (16, 16), (64, 64)])
def test_every_chat_balances_the_four_conditions(level, targets):
    studied = [trial for trial in plan(threads=1, levels=level) if trial.studied]
    assert len({trial.target for trial in studied}) == len(studied) == targets
    per_chat = Counter((trial.study, trial.variant) for trial in studied)
    assert len(per_chat) == 4 * targets // level
    assert set(per_chat.values()) == {level // 4}


def test_cues_are_new_and_fit_their_own_target_alone():
    for trial in plan(threads=10, levels="4,32"):
        entry = ENTRIES[trial.target]
        shown = {word for pair in trial.study for word in (pair.target, pair.context)}
        assert (trial.target in shown) == trial.studied
        for kind, cue in zip(kinds_asked(trial.order), trial.cues, strict=True):
            assert cue in entry.cues[kind]
            assert cue not in shown
            for other in {*trial.choices, *(pair.target for pair in trial.study)} - {trial.target}:
                assert cue not in {other, *ENTRIES[other].cues["associate"]} | rhymes(other)


def test_either_cue_of_a_pair_can_be_the_one_that_tests():
    trials = plan(control=False)
    first = [trial.cues[0] in ENTRIES[trial.target].cues["associate"][:1] for trial in trials[::2]]
    assert 0.4 < sum(first) / len(first) < 0.6


def test_the_control_has_the_same_cues_and_none_of_the_choices():
    trials = plan(threads=1)
    for studied, control in zip(trials[:4], trials[4:8], strict=True):
        assert (control.questions, control.choices) == (studied.questions, studied.choices)
        assert not set(control.choices) & {pair.target for pair in control.study}
        assert control.level == studied.level


def test_only_a_successive_probe_sees_the_first_reply():
    successive, alone = plan(threads=1)[0], plan(threads=1, independent=True)[0]
    assert successive.messages(["Hm."]) == [
        *successive.messages(),
        {"role": "assistant", "content": "Hm."},
        {"role": "user", "content": successive.questions[1]},
    ]
    (message,) = alone.messages(["Hm."])
    assert alone.cues[1] in message["content"]
    assert alone.questions[0] not in message["content"]
    assert alone.id != successive.id


def test_other_options_leave_the_earlier_lists_alone():
    few = [trial.id for trial in plan(threads=2, control=False)]
    more = [trial.id for trial in plan(threads=3, levels=[16, 4]) if trial.level == 4]
    assert [name for name in more if name in few] == few
    assert len(set(more)) == len(more)
    assert not set(few) & {trial.id for trial in plan(threads=2, seed=1)}


def test_changed_prompts_need_a_new_task_version():
    chats = [trial.messages(["reply"]) for trial in plan(threads=2, levels="4,16")]
    assert (VERSION, digest(chats)[:12]) == (1, "dacab9a476f8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": 6}, "levels: a chat holds 4, 8, 12"),
        ({"levels": 160}, "at most"),
        ({"threads": 0}, "threads"),
        ({"answer": "ranked"}, "answer"),
        ({"level": 4}, "Did you mean 'levels'"),
        ({"words": "absent.csv"}, "no such file"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


def test_the_shipped_list_needs_no_pronouncing_dictionary():
    code = (
        "import sys; sys.modules['pronouncing'] = None\n"
        "from handover_audit.datasets_gen.tulving.trials import TulvingOptions, plan_trials\n"
        "print(plan_trials(TulvingOptions(threads=1))[-1].id)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == plan(threads=1)[-1].id
