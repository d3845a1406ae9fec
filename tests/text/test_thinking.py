import pytest

from handover_audit.text.thinking import ends_in_thinking, reopened, visible_part

BLOCKS = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(("opening", "closing"), BLOCKS)
def test_every_kind_of_block_is_removed_whoever_opened_it(opening, closing):
    thought = "A kettle. Wait, it changed."
    assert visible_part(f"{opening}{thought}{closing}lamp") == ("lamp", False)
    assert visible_part(f"{opening}{thought}") == ("", True)
    assert visible_part(reopened(f"{thought}{closing}lamp")) == ("lamp", False)
    assert visible_part(reopened(f"{opening}{thought}{closing}lamp")) == ("lamp", False)
    assert visible_part(reopened(thought)) == ("", True)


@pytest.mark.parametrize(("opening", "closing"), BLOCKS)
def test_only_a_marker_at_the_end_of_a_prompt_opens_thinking(opening, closing):
    assert ends_in_thinking(f"{'Hello. ' * 100}<|im_start|>assistant\n{opening}\n")
    assert not ends_in_thinking(f"<|im_start|>assistant\n{opening}\n\n{closing}\n")
    assert not ends_in_thinking(f"[INST] What does {opening} mean? [/INST]")


@pytest.mark.parametrize(
    ("reply", "visible"),
    [
        ("<|channel>thought\n<channel|>lamp<turn|>", ("lamp", False)),
        ("<|channel>", ("", True)),
        # Gemma 4 behind a server that drops special tokens.
        ("thought\nThe locker holds a kettle. Wait, it changed later.lamp", ("", True)),
        ("thought\nkettle?lamp", ("", True)),
        ("thought\nlamp.", ("lamp.", False)),
        ("thought\n", ("thought", False)),
        ("I thought\nit was a lamp", ("I thought\nit was a lamp", False)),
        ("a\n<think>x</think><think>y</think>b <think>z</think> c", ("a\nb c", False)),
    ],
)
def test_what_is_left(reply, visible):
    assert visible_part(reply) == visible
