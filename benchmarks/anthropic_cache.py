"""What a run's prompts cost as a share of Anthropic's list price, against a billing stand-in.

Arguments are passed to `handover-audit run`, such as `--preset standard --threads 2`.
"""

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
        print(f"{len(server.requests):,} requests, {bill.listed:,} prompt tokens")
    print(f"{bill.read / bill.listed:.0%} read from the cache")
    print(f"{bill.billed / bill.listed:.2f} of list price")


if __name__ == "__main__":
    main()
