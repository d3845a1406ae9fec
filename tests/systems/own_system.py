"""Run the command in this process against a stand-in, and read what it left."""

import json
import socket
import zipfile
from pathlib import Path

import anyio
from harnesses import command
from inspect_ai.model import ChatMessageUser

from handover_audit.systems.asking import ask
from handover_audit.systems.system import System

TINY = [
    "--scenario=lockers",
    "--layout=message",
    "--only",
    "capacity",
    "--levels",
    "2",
    "--arms",
    "none",
    "--questions",
    "1",
]


def audit(*arguments, threads=2):
    return command("run", *TINY, "--threads", threads, "--out", "out", *arguments)


def records(folder="out"):
    path = Path(folder, "probes.jsonl")
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return list({record["id"]: record for record in map(json.loads, lines)}.values())


def correct(folder="out"):
    return sum(record.get("outcome") == "correct" for record in records(folder))


def stored_text(folder="out"):
    texts = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as log:
                texts += map(log.read, log.namelist())
        else:
            texts.append(path.read_bytes())
    return b"\n".join(texts).decode(errors="replace")


def asked(server, *prompts, model="reader", url=None, **generation):
    """The replies to prompts that are put in turn to one model."""
    target = System(model, url or server.url, generation={"max_retries": 0, **generation})

    async def put():
        async with target.open() as opened:
            return [
                await ask(opened, [ChatMessageUser(content=p)] if isinstance(p, str) else p)
                for p in prompts or ["Hello"]
            ]

    return anyio.run(put)


def refusal(status, message):
    return status, {"error": {"message": message}}


def listing(server, *names):
    """Give the stand-in a list of models, and have it note each request's headers."""
    handler = server.RequestHandlerClass
    post, server.seen = handler.do_POST, []

    def do_get(self):
        server.seen.append((self.path, self.headers))
        body = json.dumps({"data": [{"id": name} for name in names]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_post(self):
        server.seen.append((self.path, self.headers))
        post(self)

    handler.do_GET, handler.do_POST = do_get, do_post


def closed_port():
    """Bound but not listening, so connections are refused and nobody else can take it."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held
