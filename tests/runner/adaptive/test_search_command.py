import signal

import readers
from harnesses import command
from stand_in import chat_response, serve

from handover_audit.results import load_results

SEARCH = ("--find-limit", "--only", "capacity", "--arms", "none", "--questions", "1")
SEARCH += ("--scenario=lockers", "--layout=message")


def test_a_search_is_interrupted_runs_out_of_budget_and_finishes(tmp_path, capsys):
    charged = []

    def holds_two_facts(request):
        text = readers.text_of(request["messages"])
        if "locker" not in text:
            return 200, chat_response("OK")
        charged.append(len(text) // 3)
        if len(charged) == 5:
            signal.raise_signal(signal.SIGINT)
        fits = len(readers.statements(text)) <= 2
        reply = readers.perfect(request["messages"]) if fits else "I don't know."
        return 200, chat_response(reply, charged[-1])

    def run(*more):
        target = ("--model", "reader", "--base-url", server.url, "--max-connections", "1")
        status = command("run", *target, *SEARCH, "--bar", "0.7", "--out", str(tmp_path), *more)
        printed = capsys.readouterr()
        (limit,) = load_results(tmp_path).limits
        return status, limit, " ".join((printed.out + printed.err).split())

    with serve(holds_two_facts) as server:
        status, limit, _ = run("--budget", "600")
        assert (status, limit.ended) == (3, "interrupted")
        lost = sum(charged) - limit.tokens  # A reply on its way when the signal came.
        assert lost in (0, *charged[4:])

        status, limit, printed = run("--budget", "600")
        assert (status, limit.ended) == (3, "budget")
        assert 400 < limit.tokens == sum(charged) - lost <= 600
        assert "Raise --budget" in printed

        status, limit, printed = run()
        assert (status, limit.last_pass, limit.first_fail) == (0, 2, 3)
        assert limit.tokens == sum(charged) - lost
        assert "passes at 2 facts, fails at 3" in printed
        assert not any(cell.verdict for cell in load_results(tmp_path).cells)
