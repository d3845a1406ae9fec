"""--until-decided, and the error rates of a whole run's verdict."""

import runpy
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import known_systems
import pytest
import readers
from harnesses import command
from stand_in import chat_response, serve

from handover_audit import compare, rescore, run_audit
from handover_audit.errors import InputError
from handover_audit.results import load_results

pytestmark = pytest.mark.usefixtures("here", "no_pages")
SMALL = {"only": "update_depth", "levels": 1, "variants": "plain,buried", "arms": "none"}
SMALL |= {"until_decided": True, "scenario": "lockers", "layout": "message"}


@pytest.fixture(scope="module")
def sim():
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks/verdicts.py"))


@pytest.mark.parametrize("sampling", ["FIXED", "UNTIL_DECIDED"])
def test_standard_passes_a_good_model_and_misjudges_a_borderline_one_rarely(sim, sampling):
    good, _, on_the_bar, one_under, _ = sim.MODELS.values()
    ends = getattr(sim, sampling)
    assert sim.simulate(good, ends, 200)[0] >= 0.9
    assert sim.simulate(on_the_bar, ends, 100)[1] <= 0.05
    assert sim.simulate(one_under, ends, 400)[0] <= 0.05


def test_a_decided_cell_is_sampled_no_further():
    results = run_audit(app=known_systems.six_lines_deep, out="a", **SMALL)
    plain, buried = results.cells
    assert (plain.verdict, buried.verdict, buried.threads) == ("pass", "fail", 24)
    assert 36 < plain.threads < 70 and plain.low >= 0.9
    assert {effect.threads for effect in results.effects} == {24}
    # Its bounds are not a grid's, however the run is opened again.
    assert rescore("a", out="b").cells == rescore("a/logs", out="c").cells == results.cells
    assert compare("a", "b").comparisons[0].pairs == 48


def test_a_budget_is_kept_and_a_larger_one_goes_on_to_the_same_result(capsys):
    charged = []

    def respond(request):
        charged.append(len(readers.text_of(request["messages"])) // 3 + 200)
        return 200, chat_response(readers.perfect(request["messages"]), charged[-1])

    with serve(respond) as server:
        flags = ["--base-url", server.url, "--model", "m", "--only", "capacity", "--levels", "2,8"]
        flags += [
            "--arms",
            "none",
            "--until-decided",
            "--gate",
            "--out",
            "a",
            "--scenario=lockers",
            "--layout=message",
        ]
        assert command("run", *flags, "--budget", 9_000) == 3
        assert 7_000 < sum(charged) <= 9_000 and "Raise --budget" in capsys.readouterr().err
        assert command("run", *flags, "--budget", 90_000) == 0
        asked = len(charged)
        assert command("run", *flags, "--out", "b") == 0
    assert len(charged) == 2 * asked and load_results("a").cells == load_results("b").cells


def test_replies_that_can_never_decide_a_cell_do_not_run_up_the_bill():
    asked = count()
    results = run_audit(app=lambda m: readers.perfect(m) if next(asked) % 3 else "", **SMALL)
    assert results.verdicts == {"none": "inconclusive"} and results.finished < 500


def test_threads_is_the_most_that_a_cell_takes():
    results = run_audit(app=readers.perfect, threads=30, **SMALL)
    assert {(cell.threads, cell.verdict) for cell in results.cells} == {(30, "inconclusive")}
    with pytest.raises(InputError, match="could never pass within 30 threads"):
        run_audit(app=readers.perfect, threads=30, gate=True, **SMALL)


def test_a_dry_run_says_what_recall_could_pass_and_prices_every_round():
    def dry(**options):
        shape = {"only": "capacity", "levels": 4, "variants": "lookalike", "arms": "none"}
        return run_audit(app=str, dry_run=True, price_in=1, **shape | options)

    assert "can find failures but cannot pass" in dry(threads=20).text
    # 36 flawless threads pass, and 0.9971 ** 36 is 0.9.
    assert "A true recall of 99.8% passes" in dry(threads=36).text
    deciding = dry(until_decided=True, threads=240)
    assert "up to 240. A true recall of" in deciding.text
    assert deciding.most_cost == pytest.approx(dry(threads=240).most_cost, rel=0.05)
    assert dry(until_decided=True, threads=240, budget=500).most_cost < deciding.most_cost
