"""Peak memory of the engine on one long thread, read in full and under H2O.

python benchmarks/engine_memory.py [--model NAME] [--tokens 8000]
"""

import argparse
import resource
import sys
import time

from handover_audit.engine import Request, eviction
from handover_audit.engine.core import Engine

LIMIT_GB = 4
QUESTION = "What does Ravi's locker hold?\nAnswer: Ravi's locker holds a"


def thread(tokenizer, tokens: int) -> str:
    log = " ".join(f"Train {number} left on time." for number in range(tokens))
    kept = tokenizer.encode("Ravi's locker holds a kettle. " + log, verbose=False)[:tokens]
    return tokenizer.decode(kept) + "\n"


def peak_gb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--tokens", type=int, default=8000)
    options = parser.parse_args()

    engine = Engine.load(options.model, device="cpu", dtype="float32")
    text = thread(engine.tokenizer, options.tokens)
    print(f"loaded: peak {peak_gb():.2f} GB", flush=True)
    for policy in ("full", "h2o"):
        request = Request(
            text + QUESTION, max_tokens=4, question_at=len(text), eviction=eviction(policy, 50)
        )
        started = time.perf_counter()
        [result] = engine.answer([request])
        seconds = time.perf_counter() - started
        print(
            f"{policy}: {result.prompt_tokens:,} tokens, {seconds:.0f} s, peak {peak_gb():.2f} GB",
            flush=True,
        )
    return int(peak_gb() > LIMIT_GB)


if __name__ == "__main__":
    sys.exit(main())
