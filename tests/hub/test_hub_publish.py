"""Against a stand-in for the Hub on loopback, through the real huggingface_hub."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from harnesses import command
from huggingface_hub import constants
from stand_in import listening

from handover_audit.datasets_gen.options import Options
from handover_audit.errors import InputError
from handover_audit.hub.export import write_dataset
from handover_audit.resolving import load_plan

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
        if self.path == f"/api/datasets/{REPO}":
            siblings = [{"rfilename": name} for name in hub.commits[self.head()]]
            return self.reply(200, {"id": REPO, "private": hub.private, "siblings": siblings})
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
