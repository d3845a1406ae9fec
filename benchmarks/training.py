"""Fine-tune a small model on the bench's train split for some minutes, on a CPU.

    python benchmarks/training.py FOLDER [--minutes 8] [--control]
    handover-audit run --preset bench --model handover/FOLDER

It is supervised, on the two lowest rungs. The settings were fixed before any score was seen.
With --control the replies are drawn at random from those that the thread makes plausible, which
teaches the form of an answer and not which one is right.
"""

import argparse
import random
import time
from collections.abc import Iterator
from itertools import takewhile

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from handover_audit import training_rows

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEED = 0
MAX_DIFFICULTY = 0.125
LEARNING_RATE = 1e-4
WARM_UP = 0.05
"""The share of the time in which the rate rises. It then falls to nothing."""
QUESTIONS = 5

Example = tuple[list[int], list[int]]
"""The tokens of a prompt, and of its reply."""


def threads() -> Iterator[list[dict]]:
    waiting: dict[str, list[dict]] = {}
    for row in training_rows(SEED, MAX_DIFFICULTY):
        waiting.setdefault(row["thread"], []).append(row)
        if len(waiting[row["thread"]]) == QUESTIONS:
            yield waiting.pop(row["thread"])


def example(tokenizer, row: dict, reply: str) -> Example:
    text = tokenizer.apply_chat_template(
        row["messages"], add_generation_prompt=True, tokenize=False
    )
    prompt, said = tokenizer([text, reply], add_special_tokens=False).input_ids
    return prompt, [*said, tokenizer.eos_token_id]


def loss_of(model, examples: list[Example]) -> tuple[torch.Tensor, int]:
    """With the tokens read. The thread is read once, and no question sees another."""
    columns = zip(*(prompt[:-1] for prompt, _ in examples), strict=False)
    tokens = [first for first, *_ in takewhile(lambda each: len(set(each)) == 1, columns)]
    shared = len(tokens)
    positions, owners, read_at, targets = list(range(shared)), [0] * shared, [], []
    for number, (prompt, reply) in enumerate(examples, 1):
        own = prompt[shared:] + reply[:-1]
        tokens += own
        positions += range(shared, shared + len(own))
        owners += [number] * len(own)
        read_at += range(len(tokens) - len(reply), len(tokens))
        targets += reply
    owner = torch.tensor(owners)
    sees = ((owner[:, None] == owner) | (owner == 0)).tril()
    logits = model(
        torch.tensor([tokens]),
        attention_mask=sees[None, None],
        position_ids=torch.tensor([positions]),
        logits_to_keep=torch.tensor(read_at),
        use_cache=False,
    ).logits[0]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(targets)), len(tokens)


def main(out: str, minutes: float, model: str, control: bool) -> None:
    rng, tokenizer = random.Random(SEED), AutoTokenizer.from_pretrained(model)
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    network.get_input_embeddings().requires_grad_(False)
    weights = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(weights, weight_decay=0, fused=True)

    def reply_to(row: dict) -> str:
        return rng.choice(row["in_thread"]) if control else row["answer"]

    start, losses, read = time.monotonic(), [], 0
    for rows in threads():
        loss, tokens = loss_of(network, [example(tokenizer, r, reply_to(r)) for r in rows])
        loss.backward()
        done = (time.monotonic() - start) / (60 * minutes)
        share = max(0, min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        read += tokens
        if len(losses) % 10 == 0:
            print(f"{done:.0%}: loss {sum(losses[-10:]) / 10:.3f}", flush=True)
        if done >= 1:
            break
    network.save_pretrained(out)
    tokenizer.save_pretrained(out)
    print(f"{len(losses):,} threads, {len(losses) * QUESTIONS:,} rows, {read:,} tokens. In {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--control", action="store_true")
    main(**vars(parser.parse_args()))
