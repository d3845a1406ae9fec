"""What a run's prompts cost as a share of Anthropic's list price, against a billing stand-in.

Arguments are passed to `handover-audit run`, such as `--preset standard --threads 2`.
"""

import json
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from anthropic_stand_in import Billing, flags
from readers import perfect
from stand_in import serve

from handover_audit.cli import main as handover_audit


def main() -> None:
    bill = Billing(perfect)
    with serve(bill) as server, tempfile.TemporaryDirectory() as folder:
        with redirect_stdout(sys.stderr), suppress(SystemExit):
            handover_audit(["run", *flags(server), "--out", f"{folder}/run", *sys.argv[1:]])
        lines = Path(folder, "run", "probes.jsonl").read_text().splitlines()
    grid = sum(json.loads(line)["purpose"] == "grid" for line in lines)
    # The diagnosis comes last and asks each thread once. It outweighs a sample, but not a full run.
    for name, requests in (("The grid", grid), ("With the serving diagnosis", len(bill.totals))):
        billed, listed = bill.totals[requests - 1]
        print(f"{name}: {requests:,} requests, {listed:,} tokens, {billed / listed:.2f} of list")


if __name__ == "__main__":
    main()
