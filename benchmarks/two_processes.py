"""Two `accelerate` processes must give lm-eval the same figures as one, valences included.

python benchmarks/two_processes.py
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

LM_EVAL = (
    "-m lm_eval --model handover --model_args pretrained=HuggingFaceTB/SmolLM2-135M-Instruct "
    "--device cpu --apply_chat_template --tasks handover_position_ranked,tulving_watkins_ranked "
    '--metadata {"handover":{"threads":2}} --log_samples --output_path out'
)
# accelerate's own --cpu flag needs MPI. This starts torch's launcher, and keeps it on the CPU.
TWO = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 "


def figures(command):
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, *command.split()],
            cwd=folder,
            env=environment | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stderr[-3000:])
        (file,) = Path(folder).rglob("results_*.json")
        results = json.loads(file.read_text())["results"]
        rows = next(Path(folder).rglob("samples_handover*")).read_text().splitlines()
    print(
        "order in which the first rows came back:", [json.loads(row)["doc_id"] for row in rows[:4]]
    )
    return {(task, name): value for task, its in results.items() for name, value in its.items()}


def same(a, b):
    return a == b or (isinstance(a, float) and isinstance(b, float) and math.isclose(a, b))


if __name__ == "__main__":
    one, two = figures(LM_EVAL), figures(TWO + LM_EVAL)
    differing = [key for key in one.keys() | two.keys() if not same(one.get(key), two.get(key))]
    print(f"{len(one) - len(differing)} of {len(one)} reported values are the same", *differing)
    sys.exit(bool(differing))
