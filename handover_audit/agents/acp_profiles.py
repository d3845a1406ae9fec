"""Coding agents, each set up to use the proxy, to stay offline, and to change nothing."""

import json
from collections.abc import Callable
from typing import NamedTuple

DEFAULT_WINDOW = 128_000
KEY = "OPENAI_API_KEY"
"""Profiles name the variable, so the key itself is in no file."""

Files = dict[str, str]
"""By their paths in the agent's home."""


class Profile(NamedTuple):
    command: tuple[str, ...]
    programs: tuple[str, ...]
    install: str
    least_window: int
    """Below this, its own prompt and what it keeps leave it over its threshold for ever."""
    environment: dict[str, str]
    files: Callable[[str, str, int], Files]
    """From the proxy's URL, the model and the window."""
    prompt_tokens: int = 0
    """Of its system prompt and tools, where that has been measured."""


def _reply_tokens(window: int) -> int:
    """Both agents compact when less than this is free."""
    return min(16_384, window // 4)


def _opencode_files(url: str, model: str, window: int) -> Files:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url, "apiKey": f"{{env:{KEY}}}"},
        "models": {model: {"limit": {"context": window, "output": _reply_tokens(window)}}},
    }
    config = {
        "model": f"audited/{model}",
        "provider": {"audited": provider},
        "enabled_providers": ["audited"],
        # A read outside the folder also needs `external_directory`, which asks. So do `grep` and
        # `glob`, which would download ripgrep.
        "permission": {"*": "ask", "read": "allow", "todowrite": "allow", "question": "deny"},
        "agent": {"title": {"disable": True}},
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
    }
    # Unless it finds this package in place, it fetches it from npm in every new home.
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    return {
        ".config/opencode/opencode.json": json.dumps(config),
        ".config/opencode/package-lock.json": json.dumps(installed),
        ".config/opencode/node_modules/.keep": "",
        # Loading its built-in catalogue of models takes half of its start and of its memory.
        ".cache/opencode/models.json": "{}",
    }


_PI_GUARD = """\
import { resolve, sep } from "node:path";

export default (pi) => pi.on("tool_call", ({ toolName, input }, { cwd }) => {
  input.path = resolve(cwd, input.path ?? "");
  if (toolName !== "read" || !input.path.startsWith(cwd + sep))
    return { block: true, reason: "Permission denied." };
});
"""


def _pi_files(url: str, model: str, window: int) -> Files:
    reply = _reply_tokens(window)
    provider = {
        "baseUrl": url,
        "api": "openai-completions",
        "apiKey": f"${KEY}",
        "models": [{"id": model, "contextWindow": window, "maxTokens": reply}],
    }
    settings = {
        "defaultProvider": "audited",
        "defaultModel": model,
        "defaultTools": ["read"],  # It never asks.
        "compaction": {"reserveTokens": reply, "keepRecentTokens": min(20_000, window // 4)},
        # Its banner and its notices of retries would arrive as part of a reply.
        "quietStartup": True,
        "retry": {"enabled": False, "provider": {"maxRetries": 3}},
    }
    return {
        ".pi/agent/models.json": json.dumps({"providers": {"audited": provider}}),
        ".pi/agent/settings.json": json.dumps(settings),
        ".pi/agent/extensions/guard.js": _PI_GUARD,
    }


_OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "PROJECT_CONFIG")
PROFILES = {
    "opencode": Profile(
        command=("opencode", "acp"),
        programs=("opencode",),
        install="npm install -g opencode-ai",
        least_window=16_000,
        environment={f"OPENCODE_DISABLE_{name}": "1" for name in _OPENCODE_OFF},
        files=_opencode_files,
        prompt_tokens=7_700,
    ),
    "pi": Profile(
        command=("pi-acp",),
        programs=("pi-acp", "pi"),
        install="npm install -g @earendil-works/pi-coding-agent pi-acp (with Node 22 or later)",
        least_window=8_000,
        # pi-acp asks npm for pi's latest version.
        environment={"PI_OFFLINE": "1", "npm_config_offline": "true"},
        files=_pi_files,
    ),
}
