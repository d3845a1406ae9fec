import random

import pytest

from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens


@pytest.fixture(scope="module")
def tokenizer():
    transformers = pytest.importorskip("transformers")
    return transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


def ratio(tokenizer, text):
    return estimate_tokens(text) / len(tokenizer.encode(text))


@pytest.mark.parametrize("name", ["lockers", "medicines", "support"])
def test_runs_of_facts_are_within_15_percent(tokenizer, name):
    scenario, rng = load_scenario(name), random.Random(0)
    for attribute in scenario.attributes:
        wording = attribute.wording
        for templates in (wording.state[:1], wording.state, wording.update, wording.explicit):
            for subjects in (scenario.subjects, scenario.more_subjects):
                lines = [
                    rng.choice(templates).format(
                        subject=rng.choice(subjects),
                        attribute=attribute.name,
                        value=rng.choice(attribute.values).name,
                        previous=rng.choice(attribute.values).name,
                    )
                    for _ in range(150)
                ]
                assert ratio(tokenizer, "\n".join(lines)) == pytest.approx(1, abs=0.15), lines[0]


def test_shipped_filler_is_within_15_percent_in_both_layouts(tokenizer):
    filler, rng = load_filler(load_scenario("lockers")), random.Random(0)
    prose = "\n".join(turn.text for turn in filler.take(rng, 3000, chat=False))
    assert ratio(tokenizer, prose) == pytest.approx(1, abs=0.15)
    chat = [{"role": role, "content": text} for role, text in filler.take(rng, 3000, chat=True)]
    rendered = tokenizer.apply_chat_template(chat, tokenize=False)
    assert 3000 / len(tokenizer.encode(rendered)) == pytest.approx(1, abs=0.15)


def test_message_overhead_is_the_chat_templates(tokenizer):
    def length(messages):
        chat = [{"role": "user", "content": "rain"}] * messages
        return len(tokenizer.encode(tokenizer.apply_chat_template(chat, tokenize=False)))

    assert length(2) - length(1) == MESSAGE_TOKENS + 1


@pytest.mark.parametrize(
    "text",
    [
        "Call 0123 456 789 on 12/03/2024 at 14:05",
        "Мама сегодня хорошо поела и погуляла.",
        "妈妈今天吃得很好。还在花园里散步了。",
        "आज माँ ने अच्छा खाना खाया और बगीचे में टहलीं।",
        "أكلت أمي جيدا اليوم وتمشت في الحديقة.",
        "Die Mutter hat heute gut gegessen und ist später im Garten spazieren gegangen.",
        "ok 😀👍❤️",
    ],
)
def test_digits_and_other_languages_are_roughly_right(tokenizer, text):
    assert 0.6 < ratio(tokenizer, text) < 1.4


def test_lines_add_up():
    lines = ["Ravi's locker holds a kettle.", "", "It costs 12.50...", "晴天"]
    assert estimate_tokens("\n".join(lines)) == sum(map(estimate_tokens, lines)) + len(lines) - 1
    assert estimate_tokens("") == 0
