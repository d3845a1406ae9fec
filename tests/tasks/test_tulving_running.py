"""Running chats, with simulated readers whose traces are known."""

import json
import re
import shutil
from collections import Counter
from itertools import chain, count, pairwise
from pathlib import Path

import pytest
from harnesses import chat_api, command, mock_model
from lm_eval.api.model import LM
from stand_in import chat_response, reading, serve
from tasks.tulving_runs import in_inspect, in_lm_eval

from handover_audit import run_audit
from handover_audit.api import report
from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.streams import digest, stream
from handover_audit.datasets_gen.tulving.entries import shipped_entries
from handover_audit.errors import InputError
from handover_audit.hub.export import write_dataset
from handover_audit.report.trace_tables import trace_section
from handover_audit.resolving import load_trials
from handover_audit.results import load_results
from handover_audit.results.journal import Journal
from handover_audit.results.logs.find import read_run
from handover_audit.results.tulving.traces import build_traces
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import Chat, TrialRecord

ENTRIES = {entry.target: entry for entry in shipped_entries()}
ONE_LIST = {"running": True, "threads": 1, "control": False}
STORED = Path(__file__).parents[1] / "cases/stored"

pytestmark = pytest.mark.usefixtures("here", "no_pages")


def plan(**options):
    return load_trials({"running": True} | options)


def listed(messages):
    return re.findall(r"^(\w+) (?:rhymes|is associated) with", messages[0]["content"], re.MULTILINE)


def fitting(messages, probe):
    cue = probe["content"].partition('"')[2].partition('"')[0]
    fit = (w for w in listed(messages) if cue in chain(*ENTRIES[w].cues.values()))
    return next(fit, "I don't know.")


def perfect(messages):
    return fitting(messages, messages[-1])


def never_repeats(messages):
    """Sound, but takes each question to be about another word."""
    said = {message["content"] for message in messages[1::2]}
    return "I don't know." if perfect(messages) in said else perfect(messages)


def eliminates(messages):
    """Deaf to rhymes. It guesses among the words that no associate has yet brought back."""
    associates = [probe for probe in messages[::2] if 'associated with "' in probe["content"]]
    if messages[-1] in associates:
        return perfect(messages)
    used = {fitting(messages, probe) for probe in associates}
    return next((word for word in listed(messages) if word not in used), "I don't know.")


def erratic(messages):
    """Depends on the whole chat, so any difference in a prompt changes the replies."""
    return stream([message["content"] for message in messages]).choice(listed(messages))


def simulated(reader, **options):
    trials = plan(**options)
    chats = {trial.chat: Chat() for trial in trials}
    for trial in trials:
        while (chat := chats[trial.chat]).unasked(trial):
            chat.add(Reply(text=reader(chat.prompt(trial))))
    return sorted((chats[t.chat].record(t) for t in trials), key=lambda record: record.id)


def said(records):
    return {(record.id, *record.replies) for record in records}


@pytest.fixture(params=["inspect", "lm-eval"])
def framework(request, monkeypatch):
    """Gives the records, the metrics and the chats that the server got."""
    monkeypatch.setenv("MOCK_API_KEY", "unused")

    def run(respond, options=ONE_LIST, **settings):
        with serve(respond) as server:
            if request.param == "inspect":
                settings |= {"model_base_url": server.url, "fail_on_error": False}
                found = in_inspect("logs", "openai-api/mock/m", options, **settings)
            else:
                found = in_lm_eval(chat_api(server), options, **settings)
        return *found, [each["messages"] for each in server.requests]

    return run


@pytest.mark.parametrize(("level", "lists"), [(4, 1), (8, 2), (16, 4)])
def test_every_condition_takes_every_place_and_follows_every_other(level, lists):
    trials = plan(threads=lists, levels=level, control=False)
    places = Counter((len(trial.before), trial.variant) for trial in trials)
    assert (len(places), set(places.values())) == (4 * level, {1})
    steps = Counter((a.variant, b.variant) for a, b in pairwise(trials) if len(b.before) % 8)
    assert (len(steps), set(steps.values())) == (12, {lists})


@pytest.mark.parametrize("level", [4, 16])
def test_the_control_is_a_chat_of_its_own_with_the_same_probes(level):
    trials = plan(threads=2, levels=level)
    chats = [trials[start : start + level] for start in range(0, len(trials), level)]
    for studied, control in zip(chats[::2], chats[1::2], strict=True):
        assert [(t.before, t.questions) for t in control] == [
            (t.before, t.questions) for t in studied
        ]
        ((foils, _),) = {(trial.study, trial.chat) for trial in control}
        assert control[0].chat != studied[0].chat
        cues = {cue for trial in control for cue in trial.cues}
        for word, *_ in foils:
            assert word not in studied[0].choices
            assert not cues & set(chain(*ENTRIES[word].cues.values()))


def test_running_trials_have_the_fresh_ones_words_and_ids_of_their_own():
    running, fresh = plan(threads=2), plan(threads=2, running=False)
    assert {(t.study, t.cues) for t in running} == {(t.study, t.cues) for t in fresh}
    assert not {t.id for t in running} & {t.id for t in fresh}
    assert [t.id for t in plan(threads=3)][:64] == [t.id for t in running]
    # Stored runs resume by these.
    assert digest([t.id for t in fresh])[:8] == "8656c01e"
    assert digest([t.id for t in running])[:8] == "fa9a5af8"


def test_running_and_independent_are_refused_together(capsys):
    assert command("run", "--only", "tulving_watkins", "--running", "--independent") == 2
    assert "with independent none does" in " ".join(capsys.readouterr().err.split())


def test_a_dataset_runs_either_way():
    options = {"only": "tulving_watkins", "threads": 1, "levels": "4,8"}
    write_dataset(Options.parse(options), Path("data"))
    for asked in ({"levels": 4}, {"levels": "4,8", "control": False}):
        stored, made = plan(dataset="data", **asked), plan(threads=1, **asked)
        assert [trial.id for trial in stored] == [trial.id for trial in made]
    with pytest.raises(InputError, match="a running chat of 8 needs one for all"):
        plan(dataset="data")


def test_each_probe_is_sent_once_and_sees_the_models_own_replies(framework):
    def thinks(messages):
        return f"<think>Hm.</think>{erratic(messages)}"

    records, metrics, chats = framework(reading(thinks), ONE_LIST | {"control": True}, limit=8)
    assert Counter(len(chat) for chat in chats) == dict.fromkeys(range(1, 16, 2), 2)
    for chat in chats:
        replies = [message["content"] for message in chat[1::2]]
        assert replies == [erratic(chat[:end]) for end in range(1, len(chat), 2)]
    first_chats = {trial.id for trial in plan(threads=1)[:8]}
    expected = [record for record in simulated(erratic, threads=1) if record.id in first_chats]
    assert [(r.id, r.place, r.outcomes) for r in records] == [
        (r.id, r.place, r.outcomes) for r in expected
    ]
    (result,) = build_traces(expected)
    assert metrics["lead_gain_4"] == result.control.lead.gain.value
    assert metrics["first_rhyme_drift_4"] == result.drift["rhyme"].change.value


def test_a_sound_reader_that_never_repeats_a_word_has_a_whole_trace(framework):
    _, metrics, _ = framework(reading(never_repeats), limit=4)
    assert (metrics["pooled_AR_hit_miss_4"], metrics["pooled_both_4"]) == (1, 1)
    assert metrics["first_rhyme_drift_4"] == 0


def test_a_reader_deaf_to_rhymes_finds_the_last_word_by_elimination(framework):
    # It takes a whole list to put each condition in each place.
    records, metrics, _ = framework(reading(eliminates))
    assert {record.outcomes[0] for record in records if record.place == 3} == {"recalled"}
    assert metrics["first_rhyme_drift_4"] > metrics["first_associate_drift_4"] == 0


def test_the_report_says_when_the_chat_itself_makes_the_trace():
    def result(reader, **options):
        (found,) = build_traces(simulated(reader, threads=40, control=False, **options))
        return found.encodings["pooled"].gross_rhyme, " ".join(trace_section(found).notes)

    (fresh, fresh_notes), (running, notes) = result(eliminates, running=False), result(eliminates)
    assert fresh.low < 1 / 4 < fresh.high
    assert running.low > 1 / 4
    assert "Recall to a first rhyme rises as the chat goes on" in notes
    assert "as the chat goes on" not in fresh_notes
    assert "first associate rises" not in notes


def test_a_limit_that_ends_inside_a_chat_asks_no_more(framework):
    records, _, chats = framework(reading(erratic), limit=6)
    assert (len(records), len(chats)) == (6, 12)
    assert said(records) <= said(simulated(erratic, **ONE_LIST))


def test_the_order_and_choice_of_samples_change_no_prompt():
    expected = said(simulated(erratic, **ONE_LIST))
    shuffled, _ = in_inspect("logs", mock_model(erratic), ONE_LIST, sample_shuffle=1, limit=5)
    with serve(reading(erratic)) as server:
        picked, _ = in_lm_eval(chat_api(server), ONE_LIST, samples={"tulving_watkins": [1, 3, 6]})
    for records, size in ((shuffled, 5), (picked, 3)):
        assert len(said(records) & expected) == size


def test_each_epoch_has_chats_of_its_own():
    chats = []
    model = mock_model(lambda messages: chats.append(messages) or perfect(messages))
    in_inspect("logs", model, ONE_LIST, epochs=2, limit=2)
    assert Counter(map(len, chats)) == {1: 2, 3: 2, 5: 2, 7: 2}


def test_a_failed_request_ends_its_chat_and_is_no_miss(framework):
    def respond(request):
        if len(request["messages"]) == 7:
            return 400, {"error": {"message": "No."}}
        return reading(perfect)(request)

    records, metrics, chats = framework(respond, limit=4)
    by_place = sorted(records, key=lambda record: record.place)
    assert [(len(r.replies), r.cell) for r in by_place] == [(2, 0), (1, None), (0, None), (0, None)]
    assert by_place[3].error.startswith("an earlier probe of its chat failed")
    assert (metrics["errors"], max(map(len, chats))) == (3, 7)


def test_a_reply_that_is_no_answer_costs_only_its_own_trial(framework):
    def respond(request):
        instead = {
            1: chat_response(""),
            7: chat_response("The word that", finish_reason="length"),
            9: chat_response("", finish_reason="content_filter"),
        }
        messages = request["messages"]
        return 200, instead.get(len(messages)) or chat_response(perfect(messages))

    records, metrics, _ = framework(respond, limit=4)
    assert {record.place: record.cell for record in records} == {0: None, 1: None, 2: None, 3: 0}
    assert [metrics[name] for name in ("blank", "cut_off", "filtered", "errors")] == [1, 1, 1, 0]


def test_a_sample_that_inspect_retries_is_asked_again():
    calls = []

    def fails_once(messages):
        calls.append(messages)
        if len(calls) == 4:
            raise RuntimeError("Not now.")
        return erratic(messages)

    settings = {"limit": 4, "retry_on_error": 1, "fail_on_error": True}
    records, _ = in_inspect("logs", mock_model(fails_once), ONE_LIST, **settings)
    assert len(said(records) & said(simulated(erratic, **ONE_LIST))) == 4


class Ranker(LM):
    """Prefers the first word of the study list that it has not given in the last three replies."""

    max_length = 4096

    def loglikelihood(self, requests):
        scores = []
        for context, ending in (request.args for request in requests):
            given = re.findall(r"The word is (\w+)", context)[-3:]
            liked = next(word for word in listed([{"content": context}]) if word not in given)
            scores.append((float(ending.strip(" .") == liked) - 1, False))
        return scores

    generate_until = loglikelihood_rolling = None


def test_lm_eval_ranks_in_a_running_chat():
    records, metrics = in_lm_eval(Ranker(), ONE_LIST, "tulving_watkins_ranked")
    assert len(records) == 16 and "running chats" in metrics["alias"]
    for record in records:
        words = [pair.target for pair in record.study] * 2
        assert record.replies == words[2 * record.place :][:2]


def audit(out, **options):
    return run_audit(only="tulving_watkins", out=out, progress=False, **ONE_LIST | options)


def test_a_run_resumes_inside_a_chat_with_the_replies_that_it_had():
    def app(messages):
        if failing and len(messages) == 7:
            raise RuntimeError("Not now.")
        chats.append(messages)
        return f"{perfect(messages)} {next(numbers)}"  # No prompt gets the same reply twice.

    failing, chats, numbers = True, [], count()
    assert audit("a", app=app).traces[0].errors == 12
    kept = {reply for record in Journal(Path("a")).all(TrialRecord) for reply in record.replies}
    # As a kill leaves it: a chat's last target has no record at all.
    lines = Path("a/trials.jsonl").read_text().splitlines(keepends=True)
    Path("a/trials.jsonl").write_text("".join(x for x in lines if json.loads(x)["place"] < 3))
    failing, chats = False, []
    assert audit("a", app=app).complete
    assert len(chats) == 4 * 5
    assert {message["content"] for chat in chats for message in chat[1:6:2]} == kept
    assert audit("b", app=app, reuse=["a"]).traces == load_results("a").traces
    assert len(chats) == 4 * 5
    with pytest.raises(InputError, match="holds a different run"):
        audit("a", app=app, running=None)


def test_an_agent_has_one_conversation_for_a_chat():
    made = []

    class Agent:
        def __init__(self):
            self.messages = []
            made.append(self)

        def send(self, text):
            self.messages.append({"role": "user", "content": text})
            self.messages.append({"role": "assistant", "content": erratic(self.messages)})
            return self.messages[-1]["content"]

    results = audit("agent", agent=Agent)
    assert [len(agent.messages) for agent in made] == [16] * 4
    assert results.traces == build_traces(simulated(erratic, **ONE_LIST))


def test_a_dry_run_counts_what_an_application_is_sent():
    chats = []

    def app(messages):
        chats.append(messages)
        return perfect(messages)

    planned = audit(None, app=app, dry_run=True)
    assert audit("app", app=app).traces[0].encodings["pooled"].both.value == 1
    assert (planned.requests, planned.prompt_tokens) == (32, sum(map(messages_tokens, chats)))


def test_logs_of_the_two_protocols_are_never_pooled():
    for running in (True, False):
        in_inspect(f"logs/{running}", mock_model(perfect), ONE_LIST | {"running": running}, limit=1)
    assert read_run(["logs/True"]).results().traces[0].running
    with pytest.raises(InputError, match="differ in tulving_watkins running"):
        read_run(["logs"])
    both = simulated(perfect, threads=1) + simulated(perfect, threads=1, running=False)
    assert [(each.running, each.n) for each in build_traces(both)] == [(False, 32), (True, 32)]


def test_a_stored_running_run_opens():
    shutil.copytree(STORED / "tulving-running", "stored")
    (stored,) = load_results("stored").traces
    assert (stored.running, stored.comparable, stored.lead.value) == (True, True, 0.25)
    (again,) = report("stored", out="again").traces
    assert (again.encodings, again.drift) == (stored.encodings, stored.drift)


def test_the_first_releases_fresh_trials_are_not_set_beside_the_published_traces():
    (stored,) = load_results(STORED / "v1/run").traces
    assert (stored.running, stored.comparable, stored.lead) == (False, False, None)
    assert "add --running" in trace_section(stored).notes[-1]
