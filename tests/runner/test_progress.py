from itertools import count

from handover_audit.runner import progress


def test_many_short_stages_still_leave_lines_in_a_log(monkeypatch, capsys):
    seconds = count(step=4)
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": seconds.__next__}))
    with progress.ProgressWatcher() as watcher:
        for number in range(1, 5):
            watcher.begin(f"Search, round {number}", total=1, done=0)
            watcher.advance()
    assert "Search, round 3: 1 of 1" in capsys.readouterr().err
