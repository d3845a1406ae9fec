import gc
import signal

import pytest

# As the command does for itself.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell starts a background job with SIGINT ignored, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def no_pages(monkeypatch):
    """Drawing the charts takes longer than a small run does."""
    monkeypatch.setattr("handover_audit.report.charts.svg", lambda chart: "")
