import pytest

from handover_audit.cli import main


@pytest.fixture
def command(capsys):
    """Returns the exit status and all that was printed, unwrapped."""

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, " ".join("".join(capsys.readouterr()).split())

    return call


@pytest.fixture
def no_page(monkeypatch):
    """Drawing the charts takes seconds. Holds the failing threads that the page was given."""
    given = []
    monkeypatch.setattr(
        "handover_audit.report.files.page", lambda _, failures, *rest: given.extend(failures) or ""
    )
    return given
