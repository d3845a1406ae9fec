import random
from collections import Counter

import numpy as np
import pytest
from rich.console import Console

from handover_audit.datasets_gen.tulving.kinds import PUBLISHED, kinds_asked
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import plan_trials
from handover_audit.reduction import reduce_trace
from handover_audit.report.traces import render_traces
from handover_audit.results.tulving.metrics import trace_metrics
from handover_audit.results.tulving.references import REFERENCES
from handover_audit.results.tulving.traces import TraceResult, build_traces, valence_names
from handover_audit.scorers.intervals import lower_bound, upper_bound
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import record_trial
from handover_audit.scorers.tulving.valences import order_test, resample

VALENCES = valence_names(PUBLISHED)
# Both cues work, the associate only, the rhyme only, neither.
KNOWN = {"associate": (0.3, 0.35, 0.05, 0.3), "rhyme": (0.2, 0.1, 0.3, 0.4)}
WORKING = ({"associate", "rhyme"}, {"associate"}, {"rhyme"}, set())


def run(subject, **options):
    trials = plan_trials(TulvingOptions(**options))
    return [record_trial(trial, [Reply(text=text) for text in subject(trial)]) for trial in trials]


def reencoding_subject(rng):
    """Has the KNOWN trace, but a recall makes the next cue work four times in five."""

    def answer(trial):
        (working,) = rng.choices(WORKING, KNOWN[trial.encoding]) if trial.studied else [set()]
        first, second = (kind in working for kind in kinds_asked(trial.order))
        second = second or (first and rng.random() < 0.8)
        return [trial.target if hit else "I don't know." for hit in (first, second)]

    return answer


def perfect(trial):
    return [trial.target if trial.studied else "zebra"] * 2


def printed(records):
    console = Console(width=80, record=True)
    console.print(render_traces(build_traces(records)))
    return " ".join(console.export_text().split())


def test_a_known_trace_is_recovered_although_recall_reencodes_it():
    subjects = [reencoding_subject(random.Random(seed)) for seed in range(8)]
    results = [build_traces(run(subject, threads=24, control=False))[0] for subject in subjects]
    known = [([result.specificity for result in results], ((0.65 - 0.35) + (0.5 - 0.3)) / 2)]
    for encoding, (both, associate, rhyme, neither) in KNOWN.items():
        truths = (both, associate, rhyme, neither, both + associate, both + rhyme, 0)
        for name, truth in zip([*VALENCES, "discrepancy"], truths, strict=True):
            known.append(([getattr(one.encodings[encoding], name) for one in results], truth))
    covered = [one.low <= truth <= one.high for estimates, truth in known for one in estimates]
    assert np.mean(covered) >= 0.95
    for estimates, truth in known:
        assert np.mean([one.value for one in estimates]) == pytest.approx(truth, abs=0.06)
    for result in results:
        # Without the reduction, the common valence would be far off.
        assert result.encodings["associate"].data["AR"].shares[0].low > KNOWN["associate"][0]
        assert TraceResult.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize("lists", [2, 8])
@pytest.mark.parametrize("truth", [(0.3, 0.3, 0.1, 0.3), (0.9, 0.04, 0.03, 0.03)])
@pytest.mark.parametrize("alike", [False, True], ids=["free trials", "each list all alike"])
def test_intervals_cover_with_few_lists(lists, truth, alike):
    rng = np.random.default_rng(0)
    both, x_only, y_only, neither = truth
    orders = [(both + x_only, 0, y_only, neither, 0), (both + y_only, 0, x_only, neither, 0)]
    truths = {"both": both, "x_only": x_only, "gross_y": both + y_only, "discrepancy": 0}
    missed = Counter()
    for _ in range(40):
        counts = rng.multinomial(1 if alike else 4, orders, (lists, 2)) * (4.0 if alike else 1.0)
        for name, drawn in resample(counts).items():
            if name in truths:
                low, high = drawn.interval()
                missed[name] += not low <= truths[name] <= high
    assert set(missed) == set(truths)
    assert max(missed.values()) <= 2


def test_on_a_mean_the_interval_is_the_audits_own():
    hits = np.array([4, 4, 3, 0, 4, 2, 4, 4])
    counts = np.zeros((8, 2, 5))
    counts[:, :, 0], counts[:, :, 3] = hits[:, None], 4 - hits[:, None]
    means = list(hits / 4)
    expected = lower_bound(means), upper_bound(means)
    assert resample(counts)["xy_0"].interval() == pytest.approx(expected, abs=0.015)


def test_a_flawless_run_keeps_an_interval_and_beats_its_control():
    (result,) = build_traces(run(perfect, threads=8))
    both = result.encodings["pooled"].both
    assert (both.value, both.high) == (1, 1)
    assert both.low < 0.025 ** (1 / 8) + 0.02
    assert result.control.first_cue["rhyme"].gain.low > 0
    assert result.control.outcomes["rhyme"]["intrusion"] == 128


def test_a_guesser_gains_nothing_from_study():
    def guesser(trial):
        return [
            trial.target if kind == "associate" else "No idea." for kind in kinds_asked(trial.order)
        ]

    (result,) = build_traces(run(guesser, threads=2))
    first = result.control.first_cue["associate"]
    assert (first.studied.value, first.unstudied.value, first.gain.value) == (1, 1, 0)
    assert "It does so without study too" in printed(run(guesser, threads=12))


def test_the_lead_is_split_into_guessing_and_study():
    def subject(trial):
        """Guesses half the targets from an associate, and never hears a rhyme."""
        knows = trial.studied or trial.encoding == "rhyme"
        return [trial.target if knows and trial.order == "AR" else "No idea.", "No idea."]

    records = run(subject, threads=24)
    (result,) = build_traces(records)
    lead = result.control.lead
    assert (result.lead.value, lead.unstudied.value, lead.gain.value) == (1, 0.5, 0.5)
    assert lead.studied == result.lead and lead.gain.low > 0
    assert "An associate cues better than a rhyme" in printed(records)
    assert "without study too" not in printed(records)
    assert "cannot tell which cue is better" in printed(records[:64])


def test_the_leads_interval_is_paired_on_lists():
    """Every list leads by 3 of 8, so only the added list's weight is left to chance."""
    associate = np.array([8, 7, 3, 3, 8, 4, 5, 6] * 3)
    rhyme = associate - 3
    counts = np.zeros((24, 2, 5))
    counts[..., 0] = np.stack([associate, rhyme], axis=1)
    counts[..., 3] = 8 - counts[..., 0]
    drawn = resample(counts)
    lead, weight = 3 / 8, 1 - 0.025 ** (1 / 24)
    expected = lead - weight * (1 + lead), lead + weight * (1 - lead)
    paired = drawn["xy_first"].minus(drawn["yx_first"]).interval()
    assert paired == pytest.approx(expected, abs=0.02)
    assert paired[0] > drawn["xy_first"].interval()[0] - drawn["yx_first"].interval()[1]


@pytest.mark.parametrize(
    "kinds",
    [[(0.3, 0.05)], [(0.02, 0.0)], [(0.9, 0.8), (0.1, 0.2)], [(1.0, 0.0)] * 9 + [(0.0, 1.0)]],
    ids=["lopsided", "rare", "no lead", "one list in ten reversed"],
)
def test_the_leads_interval_covers(kinds):
    """A list is of one kind: its chances of recall to a first associate and a first rhyme."""
    rng, missed = np.random.default_rng(0), 0
    truth = np.mean([associate - rhyme for associate, rhyme in kinds])
    for _ in range(100):
        counts = np.zeros((12, 2, 5))
        counts[..., 1] = rng.binomial(8, rng.choice(kinds, 12))
        counts[..., 3] = 8 - counts[..., 1]
        drawn = resample(counts)
        low, high = drawn["xy_first"].minus(drawn["yx_first"]).interval()
        missed += not low <= truth <= high
    assert missed <= 5


def test_the_order_test_is_the_exact_sign_test_on_equal_lists():
    one_way = np.tile([[0.0, 0, 1, 3, 0], [0, 0, 3, 1, 0]], (7, 1, 1))
    assert order_test(one_way) == pytest.approx(2 / 2**7)
    assert order_test(np.concatenate([one_way, one_way[:, ::-1]])) == 1
    assert order_test(one_way[:1]) is None


def test_an_undefined_trace_is_said_to_be():
    records = run(lambda trial: trial.cues, threads=2)
    metrics = trace_metrics(records)
    assert metrics["pooled_both_4"].value is metrics["specificity_4"].value is None
    assert metrics["pooled_neither_4"].value == metrics["pooled_undefined_4"].value == 1
    assert metrics["cue_echo_4"].value == 64
    assert "The trace is undefined" in printed(records)


def test_a_negative_cell_is_flagged_and_kept():
    records = run(lambda trial: ["No idea.", trial.target], threads=2)
    trace = build_traces(records)[0].encodings["pooled"]
    assert (trace.both.value, trace.negative) == (-1, True)
    assert "The common valence is negative" in printed(records)


def test_failed_trials_widen_the_interval_and_never_count_as_forgetting():
    trials = plan_trials(TulvingOptions(threads=8, control=False))
    records = run(perfect, threads=8, control=False)
    failed = [record_trial(trial, [], error="503") for trial in trials[::3]]
    answered = [record for place, record in enumerate(records) if place % 3]
    (whole,), (holed,) = build_traces(records), build_traces([*answered, *failed])
    assert (holed.errors, holed.n) == (len(failed), 128)
    assert holed.encodings["pooled"].neither.value == 0
    assert holed.encodings["pooled"].neither.high > whole.encodings["pooled"].neither.high + 0.15
    nothing = trace_metrics(failed)
    assert nothing.keys() == trace_metrics(records).keys()
    assert nothing["pooled_neither_4"].value is None
    assert "not measured" in printed(failed)


def test_references_print_beside_free_recall_in_running_chats_only():
    free = printed(run(perfect, threads=1, running=True))
    assert "People" in free
    assert "Not checked against the 1975 paper" in free
    for options, reason in (
        ({"answer": "rank", "running": True}, "not comparable"),
        ({"independent": True}, "not comparable"),
        ({}, "add --running"),
    ):
        other = printed(run(perfect, threads=1, **options))
        assert "People" not in other
        assert reason in other


def test_the_references_follow_from_their_counts_but_for_the_noted_doubt():
    for reference in REFERENCES:
        for encoding, trace in reference.encodings.items():
            counts = list(trace.counts_ar)
            if (reference.subject, encoding) == ("People", "rhyme"):
                counts[1], counts[2] = counts[2], counts[1]
            reduced = reduce_trace(counts, trace.counts_ra)
            for ours, name in VALENCES.items():
                assert getattr(trace, ours) == pytest.approx(getattr(reduced, name), abs=0.005)
