import sys

import pytest

from handover_audit.systems import secrets
from handover_audit.systems.generation import Backoff


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(secrets, "_given", set())
    monkeypatch.delenv("HANDOVER_API_KEY", raising=False)


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr(Backoff, "__call__", lambda self, retry_state: 0)
