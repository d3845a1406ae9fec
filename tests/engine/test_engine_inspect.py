import subprocess
import sys
import threading
import weakref

import anyio
import pytest
from engine import tiny
from engine.tiny import CHOICES, FACTS, QUESTION, THREAD
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, GenerateConfig, get_model

from handover_audit import run_audit
from handover_audit.engine import Request, core
from handover_audit.engine.chat import Chat
from handover_audit.errors import InputError

ASKED = THREAD + QUESTION
PREFILL = "Answer: Omar's locker holds a"


@pytest.fixture
def load(tmp_path_factory):
    name = "handover/" + tiny.folder(tmp_path_factory.getbasetemp())
    return lambda **arguments: get_model(name, memoize=False, **arguments)


def hinted(**hints):
    return GenerateConfig(max_tokens=4, extra_body={"handover": {"question": QUESTION, **hints}})


def test_an_eval_is_batched_and_a_long_prompt_fails_alone(load, tmp_path):
    model = load(max_length=300)
    samples = [Sample(ASKED * (20 if index == 3 else 1)) for index in range(8)]
    [log] = eval(Task(samples), model, log_dir=str(tmp_path), display="none", max_tokens=3)
    outputs = [sample.output for sample in log.samples]
    refused = outputs.pop(3)
    assert (refused.stop_reason, model.api.window) == ("model_length", 300)
    assert "window is 300" in refused.error
    prompt = tiny.tokenizer().apply_chat_template(
        [{"role": "user", "content": ASKED}], add_generation_prompt=True
    )["input_ids"]
    for output in outputs:
        assert output.completion == tiny.greedy(tiny.model(), prompt, 3)
        assert (output.stop_reason, output.usage.input_tokens) == ("max_tokens", len(prompt))
        assert output.metadata["handover"]["truncated"]
    assert model.api.engine.shared.tokens_computed < 2 * len(prompt)


def test_hints_rank_hide_and_prefill(load):
    model = load()
    fact = {"text": FACTS[2], "later": 0}
    config = hinted(prefill=PREFILL, choices=list(CHOICES), hide=fact, watch=fact)
    ranked = anyio.run(lambda: model.generate(ASKED, config=config))
    assert " " + ranked.completion in CHOICES
    assert (ranked.stop_reason, ranked.metadata["handover"]["survived"]) == ("stop", 0)
    begun = [ChatMessageUser(content=ASKED), ChatMessageAssistant(content=PREFILL)]
    by_message = anyio.run(lambda: model.generate(begun, config=hinted()))
    by_hint = anyio.run(lambda: model.generate(ASKED, config=hinted(prefill=PREFILL)))
    assert by_message.completion == by_hint.completion
    assert by_message.usage.input_tokens == ranked.usage.input_tokens


def test_a_failure_inside_a_batch_reaches_only_its_request(load):
    api, outcomes = load().api, {}

    def fail_on_tilde(module, args):
        if tiny.tokenizer().encode("~")[0] in args[0]:
            raise RuntimeError("out of memory")

    api.engine.model.get_input_embeddings().register_forward_pre_hook(fail_on_tilde)

    async def ask(text, config):
        try:
            output = await api.generate([ChatMessageUser(content=text)], [], "none", config)
            outcomes[text] = output.stop_reason
        except (InputError, RuntimeError) as error:
            outcomes[text] = type(error)

    async def together():
        async with anyio.create_task_group() as group:
            group.start_soon(ask, "a", hinted())
            group.start_soon(ask, "~", hinted())
            group.start_soon(ask, "b", hinted(policy="recent", keep=50))
            group.start_soon(ask, "c", GenerateConfig(temperature=1))

    anyio.run(together)
    assert outcomes == {"a": "max_tokens", "~": RuntimeError, "b": InputError, "c": InputError}


def test_cancelling_stops_the_pass_in_progress(load):
    model, started, cancelled = load(), threading.Event(), threading.Event()

    def hold(module, args):
        started.set()
        cancelled.wait(30)

    model.api.engine.model.get_input_embeddings().register_forward_pre_hook(hold)

    async def interrupt():
        async with anyio.create_task_group() as group:
            group.start_soon(model.generate, ASKED)
            await anyio.to_thread.run_sync(started.wait, 30)
            group.cancel_scope.cancel()
        cancelled.set()
        return await model.generate(ASKED, config=GenerateConfig(max_tokens=1))

    after = anyio.run(interrupt)
    assert model.api.engine.shared.tokens_computed == after.usage.input_tokens


def test_bad_arguments_are_named(load):
    for arguments, message in [
        ({"polcy": "sinks"}, "Unknown model argument polcy"),
        ({"policy": "sinks"}, "needs keep"),
        ({"device": "tpu"}, "device=tpu is not available"),
    ]:
        with pytest.raises(InputError, match=message):
            load(**arguments)


def test_a_model_without_a_template_reads_plain_text(monkeypatch):
    monkeypatch.setattr(tiny.tokenizer(), "chat_template", None)
    chat = Chat(tiny.tokenizer())
    messages = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": PREFILL}]
    assert (chat.render(messages), chat.thinks) == (tiny.PROMPT, False)
    monkeypatch.setattr(tiny.tokenizer(), "chat_template", "{{ messages[0].content }}<think>")
    assert chat.thinks


def test_stop_strings_end_a_reply():
    engine = tiny.engine()
    [whole] = engine.answer([Request(ASKED, max_tokens=12)])
    stop = whole.text[3:5]
    [cut] = engine.answer([Request(ASKED, max_tokens=12, stop=(stop,))])
    assert (cut.text, cut.truncated) == (whole.text.partition(stop)[0], False)


def test_importing_the_provider_leaves_torch_alone():
    code = "import sys, handover_audit.tasks.inspect_ai.backend; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_each_system_is_loaded_once_and_freed_before_the_next(here, no_pages, monkeypatch):
    loaded, load_model = [], core.load_model

    def watched(*arguments):
        alive = [each() is not None for each in loaded]
        model, tokenizer = load_model(*arguments)
        loaded.append(weakref.ref(model))
        alive_at_each_load.append(alive)
        return model, tokenizer

    alive_at_each_load = []
    monkeypatch.setattr(core, "load_model", watched)
    small = {"only": "capacity", "levels": "2", "arms": "none", "threads": 1, "questions": 1}
    name = f"handover/{tiny.folder(here)}"
    runs = run_audit(model=name, system=["Be brief.", "Be exact."], progress=False, **small)
    assert [each.complete for each in runs] == [True, True]
    assert alive_at_each_load == [[], [False]]
    assert [each() for each in loaded] == [None, None]
