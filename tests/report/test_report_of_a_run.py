from harnesses import command
from markupsafe import Markup
from stand_in import reading, serve


def test_a_run_writes_its_page_and_shows_own_filler_only_when_asked(tmp_path):
    notes, out = tmp_path / "notes.txt", tmp_path / "run"
    notes.write_text("".join(f"We chose periwinkle on day {n}.\n" for n in range(200)))
    data = ["--only", "delay", "--variants", "neutral", "--threads", "1", "--questions", "1"]

    def page(*more):
        target = ["--model", "reader", "--base-url", server.url, "--out", str(out)]
        assert command("run", *target, *data, "--filler", str(notes), *more) == 0
        return (out / "report.html").read_text(encoding="utf-8")

    with serve(reading(lambda messages: "No idea. Ask periwinkle about that.")) as server:
        hidden, shown = page(), page("--show-filler")
    assert "periwinkle" not in hidden and "Reply left out." in hidden
    assert "We chose periwinkle" in shown and "No idea. Ask periwinkle about that." in shown
    assert "handover-audit run --model reader" in Markup(hidden).striptags()
    assert (out / "cells.csv").exists() and (out / "summary.md").exists()
