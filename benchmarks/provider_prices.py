"""What a run's prompts cost as a share of each provider's list price, against billing stand-ins.

Arguments are passed to `handover-audit run`, such as `--preset standard --threads 2`. With
`-G batch=true` it counts the batches instead.
"""

import json
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from hosted_stand_ins import BILLED, provider_flags, serve_batches
from readers import perfect
from stand_in import serve

from handover_audit.cli import main as handover_audit


def grid_probes(model, server) -> int:
    with tempfile.TemporaryDirectory() as folder:
        target = [*provider_flags(model, server), "--out", f"{folder}/run"]
        with redirect_stdout(sys.stderr), suppress(SystemExit):
            handover_audit(["run", *target, *sys.argv[1:]])
        lines = Path(folder, "run", "probes.jsonl").read_text().splitlines()
    return sum(json.loads(line)["purpose"] == "grid" for line in lines)


def prices() -> None:
    for model, billing in BILLED.items():
        bill = billing(perfect)
        with serve(bill) as server:
            requests = grid_probes(model, server)
        # A serving diagnosis comes last. It would outweigh a sample, but not a full run.
        billed, listed = bill.totals[requests - 1]
        print(f"{model}: {requests:,} requests, {listed:,} tokens, {billed / listed:.2f} of list")


def batches() -> None:
    for model in ("anthropic/claude-sonnet-4-5", "openai/gpt-5.6"):
        with serve_batches(perfect) as server:
            grid_probes(model, server)
        print(f"{model}: batches of {[len(each) for each in server.batches]}")


if __name__ == "__main__":
    (batches if any(each.startswith("batch=") for each in sys.argv) else prices)()
