"""Against a stand-in for the Hub on loopback, through the real huggingface_hub."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, unquote

import datasets
import pyarrow.parquet as pq
import pytest
import yaml
from harnesses import command, in_inspect, inspect_log
from huggingface_hub import constants, parse_eval_result_entries
from stand_in import listening

from handover_audit import score_reply
from handover_audit.datasets_gen.options import Options
from handover_audit.errors import InputError
from handover_audit.hub.export import write_dataset
from handover_audit.resolving import load_plan
from handover_audit.results.schema import Results, save_results
from handover_audit.scorers.bench import BenchScore

EXAMPLES = Path(__file__).parents[2] / "examples"
REPO = "team/probes"


class Hub(BaseHTTPRequestHandler):
    """One repository. The server has `private` (None until created) and `commits`."""

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if hub.refuses:
            return self.reply(401, {"error": "Invalid username or password."})
        if self.path == "/api/repos/create":
            status = 200 if hub.private is None else 409
            if hub.private is None:
                hub.private = json.loads(body)["visibility"] == "private"
            return self.reply(status, {"url": f"{hub.url}/datasets/{REPO}"})
        if "/paths-info/" in self.path:
            paths = parse_qs(body.decode())["paths"]
            return self.reply(200, [each for each in self.tree() if each["path"] in paths])
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply(200, {"files": [f | mode for f in json.loads(body)["files"]]})
        if "/commit/" in self.path:
            files = dict(hub.commits[self.head()])
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            sha = hashlib.sha1(body).hexdigest()
            hub.commits[sha] = files
            url = f"{hub.url}/datasets/{REPO}/commit/{sha}"
            return self.reply(200, {"commitUrl": url, "commitOid": sha})
        return self.reply(200, {})

    def do_GET(self):
        hub = self.server
        path = unquote(self.path.partition("?")[0])
        if re.fullmatch(rf"/api/datasets/{REPO}(/revision/\w+)?", path):
            siblings = [{"rfilename": name} for name in hub.commits[self.head()]]
            info = {"id": REPO, "sha": self.head(), "private": hub.private, "siblings": siblings}
            return self.reply(200, info)
        if listed := re.fullmatch(rf"/api/datasets/{REPO}/tree/\w+/?(.*)", path):
            inside = [each for each in self.tree() if each["path"].rpartition("/")[0] == listed[1]]
            return self.reply(200, inside)
        asked = re.fullmatch(rf"/datasets/{REPO}/resolve/(\w+)/(.+)", self.path)
        if not asked:
            return self.reply(404, {}, {"X-Error-Code": "RepoNotFound"})
        sha = self.head() if asked[1] == "main" else asked[1]
        if sha not in hub.commits:
            return self.reply(404, {}, {"X-Error-Code": "RevisionNotFound"})
        if (content := hub.commits[sha].get(asked[2])) is None:
            return self.reply(404, {}, {"X-Error-Code": "EntryNotFound"})
        hub.fetched.add(asked[2])
        return self.reply(
            200, content, {"X-Repo-Commit": sha, "ETag": hashlib.sha1(content).hexdigest()}
        )

    do_HEAD = do_GET

    def head(self):
        return list(self.server.commits)[-1]

    def tree(self):
        files = self.server.commits[self.head()]
        folders = {name.rpartition("/")[0] for name in files} - {""}
        return [{"type": "directory", "path": name, "oid": "0"} for name in folders] + [
            {"type": "file", "path": name, "size": len(held), "oid": hashlib.sha1(held).hexdigest()}
            for name, held in files.items()
        ]

    def reply(self, status, body, headers=()):
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(payload), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else payload)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with listening(Hub) as server:
        server.private, server.refuses, server.fetched = None, False, set()
        server.commits = {"0" * 40: {".gitattributes": b""}}
        # What HF_ENDPOINT and its like set when huggingface_hub is imported.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        # The last two would each ask another host.
        for name, value in {
            "HF_ENDPOINT": server.url,
            "HF_HUB_OFFLINE": False,
            "HF_DATASETS_CACHE": tmp_path / "datasets",
            "HF_UPDATE_DOWNLOAD_COUNTS": False,
            "USE_PARQUET_EXPORT": False,
        }.items():
            monkeypatch.setattr(datasets.config, name, value)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("HF_TOKEN", "stand-in")
        yield server


@pytest.fixture
def publish(tmp_path_factory, capsys):
    def call(*flags, words=None, **options):
        folder = tmp_path_factory.mktemp("data")
        write_dataset(Options.parse({"only": "capacity", "threads": 1} | options), folder, words)
        for stray in (".env", "notes.txt", "capacity/extra.parquet"):
            (folder / stray).write_text("private")
        return command("publish", folder, "--repo", REPO, *flags), "".join(capsys.readouterr())

    return call


def latest(hub):
    return set(list(hub.commits.values())[-1]) - {".gitattributes"}


@pytest.mark.parametrize(("flags", "private"), [((), True), (("--public",), False)])
def test_only_the_datasets_files_go_up_and_privately_unless_asked(hub, publish, flags, private):
    status, printed = publish(*flags)
    assert (status, hub.private) == (0, private)
    assert latest(hub) == {"README.md", "handover.json", "capacity/test.parquet"}
    assert f"--revision {list(hub.commits)[-1]}" in printed
    assert "did not write them: .env, capacity/extra.parquet, notes.txt\n" in printed


def test_a_public_repository_does_not_receive_private_data(hub, publish):
    hub.private = False
    status, printed = publish()
    assert status == 2 and "is public" in printed and not latest(hub)


def test_a_private_repository_is_not_opened_up(hub, publish):
    hub.private = True
    status, printed = publish("--public")
    assert status == 0 and hub.private and "stays so" in printed


def test_someone_elses_dataset_is_not_overwritten(hub, publish):
    hub.commits["1" * 40] = {"README.md": b"Theirs."}
    status, printed = publish()
    assert status == 2 and "holds something else" in printed and len(hub.commits) == 2


@pytest.mark.parametrize(
    "own",
    [
        {"scenario": str(EXAMPLES / "medicines.csv")},
        {"filler": str(EXAMPLES / "family-chat.txt")},
    ],
)
def test_own_data_needs_its_flag_even_with_public(hub, publish, own):
    status, printed = publish("--public", **own)
    assert status == 2 and f"your own {next(iter(own))}" in printed and hub.private is None
    assert publish("--allow-own-data", **own)[0] == 0 and latest(hub)


def test_an_own_word_list_counts_too(hub, publish):
    words = str(EXAMPLES.parent / "handover_audit/datasets_gen/tulving/data/words.csv")
    status, printed = publish(words=words, only="capacity,tulving_watkins")
    assert status == 2 and "your own word list" in printed and hub.private is None


def test_a_refusal_names_the_remedy(hub, publish):
    hub.refuses = True
    status, printed = publish("--repo", "team/other")
    assert status == 2 and "hf auth login" in printed


def test_a_task_runs_from_a_hub_id_at_a_revision(hub, publish):
    def ids(**options):
        return [probe.id for probe in load_plan(Options.parse(options)).probes()]

    publish(only="capacity,position", seed=1)
    publish(seed=2)
    _, first, second = hub.commits
    assert "position/test.parquet" not in latest(hub)
    assert ids(dataset=REPO) == ids(only="capacity", threads=1, seed=2)
    assert load_plan(Options.parse({"dataset": REPO})).options.revision == second
    old = ids(dataset=REPO, revision=first, only="capacity")
    assert old == ids(only="capacity", threads=1, seed=1)
    assert hub.fetched == {"handover.json", "capacity/test.parquet"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": REPO, "revision": "v9"}, "no such revision"),
        ({"dataset": "team/other"}, "no such dataset, or it is private"),
        ({"dataset": REPO}, "not a dataset from"),
    ],
)
def test_what_the_hub_lacks_is_named(options, message):
    with pytest.raises(InputError, match=message):
        load_plan(Options.parse(options))


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    write_dataset(Options(preset="bench"), folder)
    return folder


def test_inspect_runs_the_published_bench_and_both_scorers_agree(hub, bench, tmp_path, capsys):
    assert command("publish", bench, "--repo", REPO) == 0
    assert f"inspect eval hf/{REPO}/bench_4k@{list(hub.commits)[-1]}" in capsys.readouterr().out
    rows = pq.read_table(bench / "bench_4k/test.parquet").to_pylist()[:20]
    replies = {}
    for place, row in enumerate(rows):
        listed = ", ".join(dict.fromkeys([row["answer"], *row["in_thread"]]))
        wrong = next(each for each in row["in_thread"] if each != row["answer"])
        forms = [row["answer"], f"Answer: **{row['answer'].title()}**.", wrong, listed]
        replies[row["prompt"]] = forms[place % 4]

    def reader(messages):
        (message,) = messages
        return replies[message["content"]]

    log = inspect_log(f"hf/{REPO}", reader, tmp_path / "logs", limit=20)
    assert (log.status, log.eval.dataset.samples) == ("success", 1_000)
    theirs = {each.metadata["id"]: each.scores["pattern"].value == "C" for each in log.samples}
    ours = {row["id"]: score_reply(row, replies[row["prompt"]]) for row in rows}
    metrics, records = in_inspect("handover_bench", reader, tmp_path / "logs", {"limit": 20})
    assert theirs == ours == {each["id"]: each["outcome"] == "correct" for each in records}
    assert log.results.scores[0].metrics["accuracy"].value == metrics["handover_score"] == 0.5


def test_a_bench_that_is_replaced_takes_its_eval_yaml_with_it(hub, bench, publish):
    assert command("publish", bench, "--repo", REPO) == 0
    assert latest(hub) == {"README.md", "eval.yaml", "handover.json", "bench_4k/test.parquet"}
    publish()
    assert latest(hub) == {"README.md", "handover.json", "capacity/test.parquet"}


@pytest.fixture
def entry(hub, bench, tmp_path, capsys):
    assert command("publish", bench, "--repo", REPO) == 0

    def call(score=(), dataset=REPO, **run):
        figures = {"version": 1, "tier": "4k", "threads": 200, "complete": True}
        figures |= {"value": 0.412, "low": 0.38, "high": 0.445}
        run = {"model": "hf/team/model", "seed": 0, "answer": "generate", "bar": 0.9} | run
        score = None if score is None else BenchScore(**figures | dict(score))
        save_results(Results(**run, planned=1, finished=1, complete=True, score=score), tmp_path)
        status = command("eval-results", tmp_path, "--dataset", dataset)
        return status, "".join(capsys.readouterr()), list(tmp_path.glob(".eval_results/*"))

    return call


def test_a_score_becomes_an_entry_that_names_the_task_and_the_commit(hub, entry):
    status, _, (path,) = entry()
    (written,) = parse_eval_result_entries(yaml.safe_load(path.read_text()))
    (task,) = yaml.safe_load(list(hub.commits.values())[-1]["eval.yaml"])["tasks"]
    assert (status, written.dataset_id, written.task_id) == (0, REPO, task["id"])
    assert (written.value, written.dataset_revision) == (0.412, list(hub.commits)[-1])
    assert "0.380 to 0.445" in written.notes


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"score": None}, "no bench score"),
        ({"score": {"value": None, "withheld": "3 requests failed"}}, "3 requests failed"),
        ({"score": {"complete": False}}, "only a sample"),
        ({"score": {"tier": "32k"}}, "has no task bench_32k"),
        ({"score": {"version": 2}}, "holds version 1"),
        ({"model_settings": {"source": "digest"}}, "a system around one"),
        ({"dataset": "team/other"}, "no such dataset"),
    ],
)
def test_no_entry_is_written_for_a_score_that_would_mislead(entry, given, message):
    status, printed, written = entry(**given)
    assert (status, written) == (2, []) and message in printed
