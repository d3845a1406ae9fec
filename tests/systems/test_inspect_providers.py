"""Inspect's own providers, through the command."""

import pytest
from engine import tiny
from readers import perfect
from stand_in import reading, serve
from systems.own_system import audit, closed_port, correct, records


def test_hf_runs_and_its_endless_reply_is_marked_as_cut_off(tmp_path):
    assert audit("--model", f"hf/{tiny.folder(tmp_path)}", "--max-tokens", 4, threads=1) == 0
    assert [record["outcome"] for record in records()] == ["cut_off"]


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_a_provider_at_its_own_address(provider, monkeypatch, no_waits, capsys):
    arguments = ["--model", f"{provider}/gpt-4o", "-M", "api_key=none", "--max-retries", 0]
    address = f"{provider.upper()}_BASE_URL"
    with closed_port() as held:
        monkeypatch.setenv(address, f"http://127.0.0.1:{held.getsockname()[1]}/v1")
        assert audit(*arguments) == 2
    assert "Check that the server is running" in capsys.readouterr().err
    with serve(reading(perfect)) as server:
        monkeypatch.setenv(address, server.url)
        assert audit(*arguments) == 0
    assert correct() == 2
