import harnesses
import pytest


@pytest.fixture
def command(capsys):
    """Returns the exit status and all that was printed, unwrapped."""

    def call(*arguments):
        capsys.readouterr()
        return harnesses.command(*arguments), " ".join("".join(capsys.readouterr()).split())

    return call


@pytest.fixture
def no_page(monkeypatch):
    """Drawing the charts takes seconds. Holds the failing threads that the page was given."""
    given = []
    monkeypatch.setattr(
        "handover_audit.report.files.page", lambda _, failures, *rest: given.extend(failures) or ""
    )
    return given
