import anyio
import pytest
from engine import tiny
from inspect_ai.model import ChatMessageUser, GenerateConfig, get_model
from transformers import AutoTokenizer

from handover_audit.engine.answers import Decoding
from handover_audit.engine.requests import Job
from handover_audit.systems.asking import ask
from handover_audit.text.thinking import visible_part


@pytest.mark.parametrize(
    ("special", "opening", "closing"),
    [
        (["<think>", "</think>"], "<think>", "</think>"),
        (["[THINK]", "[/THINK]"], "[THINK]", "[/THINK]"),
        (["<|channel>", "<channel|>"], "<|channel>thought\n", "<channel|>"),
        (
            ["<|channel|>", "<|message|>", "<|start|>", "<|end|>"],
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
    ],
)
def test_markers_that_are_special_tokens_survive_decoding(special, opening, closing):
    tokenizer = AutoTokenizer.from_pretrained(tiny.REAL)
    tokenizer.add_tokens(special, special_tokens=True)

    def decoded(text):
        decoding = Decoding(Job((1,), max_tokens=99), tokenizer, frozenset())
        for token in tokenizer.encode(text, add_special_tokens=False):
            decoding.add(token)
        return visible_part(decoding.result().text)

    assert decoded(f"{opening}a kettle, é?{closing}a lamp<repo_name>") == ("a lamp", False)
    assert decoded(f"{opening}a kettle") == ("", True)


@pytest.mark.parametrize("opening", ["<think>\n", "<|channel>thought\n", ""])
def test_a_first_reply_cut_inside_the_templates_thinking_shows_no_answer(opening, tmp_path_factory):
    name = "handover/" + tiny.folder(tmp_path_factory.getbasetemp())
    model = get_model(name, memoize=False, config=GenerateConfig(max_tokens=4))
    model.api.engine.tokenizer.chat_template = "{{ messages[0].content }}" + opening
    asked = [ChatMessageUser(content=tiny.QUESTION)]
    reply = anyio.run(ask, model, asked)
    assert reply.truncated
    assert (reply.visible == "") == bool(opening)
    hints = {"question": tiny.QUESTION, "choices": [" lamp", " drum"]}
    assert anyio.run(ask, model, asked, hints).visible in ("lamp", "drum")


@pytest.mark.parametrize("stop", ["\nQuestion:", "🫖.", "drum"])
def test_a_stop_string_ends_a_long_reply_at_once(stop):
    tokenizer, said = tiny.tokenizer(), "Omar's locker holds a lamp. " * 9
    decoding = Decoding(Job((1,), max_tokens=999, stop=(stop,)), tokenizer, frozenset())
    tokens = tokenizer.encode(said) + tokenizer.encode(stop)
    assert [decoding.add(token) for token in tokens] == [True] * (len(tokens) - 1) + [False]
    assert decoding.result().text == said
