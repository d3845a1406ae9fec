from dataclasses import replace

import pytest
import torch
from engine import tiny
from engine.tiny import CHOICES, FACTS, PROMPT, THREAD, logprobs

from handover_audit.engine import Request, eviction
from handover_audit.errors import InputError


def kept_by_definition(policy, budget, prefix):
    """For each layer and KV head, the set of tokens kept, from a model shown only the prefix."""
    with torch.no_grad():
        layers = tiny.model(attention="eager")(torch.tensor([prefix]), output_attentions=True)

    def choose(weights):
        every = list(range(len(prefix)))
        latest = every[::-1]
        if policy == "h2o":
            recent = latest[: (budget + 1) // 2]
            drawn = weights.sum((0, 1)).tolist()
            older = sorted(set(every) - set(recent), key=lambda token: -drawn[token])
            return {*recent, *older[: budget // 2]}
        if policy == "sinks":
            return {*every[: min(4, budget)], *latest[: max(0, budget - 4)]}
        return set(every if policy == "full" else latest[:budget])

    return [[choose(group) for group in layer[0].split(2)] for layer in layers.attentions]


def masked_model(kept, question_at):
    """A stock eager model, each of whose layers is handed its own dense mask."""
    model = tiny.model(attention="eager")

    def mask(module, args, kwargs):
        length = kwargs["hidden_states"].shape[1]
        bias = torch.full((1, 4, length, length), -torch.inf).triu(1)
        for head in range(4):
            lost = sorted(set(range(question_at)) - kept[module.layer_idx][head // 2])
            bias[0, head, question_at:, lost] = -torch.inf
        return args, kwargs | {"attention_mask": bias}

    for layer in model.model.layers:
        layer.self_attn.register_forward_pre_hook(mask, with_kwargs=True)
    return model


@pytest.fixture(scope="module")
def engine():
    return tiny.engine()


@pytest.mark.parametrize("policy", ["full", "recent", "sinks", "h2o"])
@pytest.mark.parametrize(
    ("repeats", "allowance", "hidden"),
    [(0, {"keep": 50}, False), (0, {"budget": 3}, True), (30, {"budget": 301}, True)],
)
def test_a_policy_equals_a_brute_force_masked_pass(engine, policy, repeats, allowance, hidden):
    before = THREAD * repeats
    encode = tiny.tokenizer().encode
    prefix = encode(before + THREAD)
    budget = allowance.get("budget", len(prefix) // 2)
    first_fact = set(range(len(encode(FACTS[0]))))
    watched = set(range(len(encode(" ".join(FACTS[:3])))))
    kept = kept_by_definition(policy, budget, prefix)
    kept = [[head - first_fact if hidden else head for head in layer] for layer in kept]
    reference = masked_model(kept, len(prefix))

    request = Request(
        before + PROMPT,
        CHOICES,
        max_tokens=3,
        question_at=len(before + THREAD),
        eviction=eviction(policy, **allowance),
        hide=(0, len(FACTS[0])) if hidden else None,
        watch=(0, len(" ".join(FACTS[:3]))),
    )
    ranked, written = engine.answer([request, replace(request, choices=())])

    job = engine.prepare(request)
    expected = [tiny.score(reference, job.prompt, choice) for choice in job.choices]
    assert logprobs(ranked) == pytest.approx(expected, abs=1e-3)
    assert written.text == tiny.greedy(reference, job.prompt, 3)
    shares = [len(head & watched) / len(watched) for layer in kept for head in layer]
    assert ranked.survived == pytest.approx(sum(shares) / len(shares))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy": "lru", "keep": 50}, "Choose from full, recent, sinks, h2o"),
        ({"policy": "sinks"}, "needs keep"),
        ({"keep": 50}, "need a policy"),
        ({"policy": "h2o", "keep": 50, "budget": 9}, "not both"),
        *[({"policy": "h2o", "keep": k}, "per cent") for k in (0.5, 101, -1, "nan", "x", True)],
        *[({"policy": "h2o", "budget": b}, "whole number") for b in (0, 2.5, -4, "x", True)],
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        eviction(**settings)


def test_only_what_precedes_the_question_can_be_hidden(engine):
    with pytest.raises(InputError, match="before the question"):
        engine.prepare(Request(PROMPT, question_at=9, hide=(40, 50)))
