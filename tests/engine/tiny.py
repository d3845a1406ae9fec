"""Random-weight models of several architectures, and brute-force readers to check against."""

from dataclasses import replace
from functools import cache

import torch
from transformers import AutoConfig, AutoTokenizer

from handover_audit.engine.core import Engine
from handover_audit.engine.device import Sizes
from handover_audit.engine.source import model_class

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FACTS = [
    f"{name}'s locker holds a {thing}."
    for name, thing in [("Ravi", "kettle"), ("Meera", "drum"), ("Omar", "lamp"), ("Ines", "map")]
]
THREAD = " ".join(FACTS) + "\n"
QUESTION = "What does Omar's locker hold?"
PROMPT = f"{THREAD}{QUESTION}\nAnswer: Omar's locker holds a"
CHOICES = (" kettle", " drum", " lamp", " brass xylophone", " brass kettle")
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    "initializer_range": 0.3,
    "vocab_size": 600,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 2,
}


@cache
def tokenizer():
    """The real chat template over a small vocabulary, which keeps logits cheap."""
    real = AutoTokenizer.from_pretrained(REAL)
    return real.train_new_from_iterator([PROMPT + "".join(CHOICES[:3])] * 3, SIZES["vocab_size"])


def config(kind="llama", vision=None, **options):
    sizes = {key: value for key, value in (SIZES | options).items() if value is not ...}
    if vision is None:
        return AutoConfig.for_model(kind, **sizes)
    return AutoConfig.for_model(kind, text_config=sizes, vision_config=vision or None)


def model(kind="llama", attention=None, **options):
    torch.manual_seed(0)
    made = config(kind, **options)
    return model_class(made).from_config(made, attn_implementation=attention).eval()


def engine(kind="llama", pass_tokens=None, **options):
    """It takes the causal kernel as early as a GPU does, so that short prompts go through both."""
    made = Engine(model(kind, **options), tokenizer(), pass_tokens=pass_tokens)
    made.sizes = replace(made.sizes, causal_rows=Sizes.causal_rows)
    if made.shared:
        made.shared.resize(made.sizes)
    return made


@cache
def folder(base, kind="llama", **options):
    path = base / f"tiny-{kind}"
    model(kind, **options).save_pretrained(path)
    tokenizer().save_pretrained(path)
    return str(path)


@torch.no_grad()
def next_logprobs(reference, tokens):
    return reference(torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(-1)


def score(reference, prompt, choice):
    rows = next_logprobs(reference, [*prompt, *choice[:-1]])[len(prompt) - 1 :]
    return sum(float(row[token]) for row, token in zip(rows, choice, strict=True))


def greedy(reference, prompt, count):
    tokens = list(prompt)
    while len(tokens) < len(prompt) + count and tokens[-1] != SIZES["eos_token_id"]:
        tokens.append(int(next_logprobs(reference, tokens)[-1].argmax()))
    return tokenizer().decode(tokens[len(prompt) :], skip_special_tokens=True)


def logprobs(result):
    return [score.logprob for score in result.scores]
