import pickle

import pytest
from engine import tiny
from engine.tiny import CHOICES, FACTS, PROMPT, QUESTION, THREAD
from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM
from lm_eval.api.registry import get_model
from lm_eval.models.huggingface import HFLM
from transformers import AutoTokenizer

from handover_audit.engine import PromptTooLong
from handover_audit.errors import InputError


def instances(*arguments):
    return [Instance("loglikelihood", {}, each, 0) for each in arguments]


def both(name, **options):
    options |= {"device": "cpu", "dtype": "float32"}
    ours = get_model("handover")(pretrained=name, batch_size="auto", **options)
    return ours, HFLM(name, **options)


def assert_same_scores(ours, stock, pairs):
    found, expected = (lm.loglikelihood(instances(*pairs)) for lm in (ours, stock))
    assert [score for score, _ in found] == pytest.approx([s for s, _ in expected], abs=1e-3)
    assert [greedy for _, greedy in found] == [greedy for _, greedy in expected]
    return found


@pytest.fixture
def folder(tmp_path_factory):
    return tiny.folder(tmp_path_factory.getbasetemp())


def test_the_real_model_answers_as_hf_does():
    ours, stock = both(tiny.REAL)
    assert ours.engine.fallback is None
    scores = assert_same_scores(ours, stock, [(PROMPT, choice) for choice in CHOICES[:4]])
    chat = ours.apply_chat_template([{"role": "user", "content": THREAD + QUESTION}])
    asked = instances(
        (chat, {"until": ["\n"], "max_gen_toks": 4}), (PROMPT, {"until": ".", "max_gen_toks": 9})
    )
    replies = ours.generate_until(asked)
    assert replies == stock.generate_until(asked)
    assert [reply.reading["truncated"] for reply in replies] == [True, False]

    hints = {"question": QUESTION, "choices": list(CHOICES[:4])}
    hidden = hints | {"hide": {"text": FACTS[2], "later": 0}}
    plain, blind = ours.generate_until(
        instances(*[(PROMPT, {"handover": h}) for h in (hints, hidden)])
    )
    assert plain == CHOICES[scores.index(max(scores))].strip()
    assert blind != "lamp"


@pytest.mark.parametrize("bos", [False, True])
def test_awkward_splits_are_tokenised_as_hf_does(tmp_path, bos):
    name = tiny.folder(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(name, add_bos_token=bos)
    tokenizer.save_pretrained(name)
    ours, stock = both(name)
    assert (ours.tok_encode("a")[0] == tokenizer.bos_token_id) == bos
    contexts = ["", " ", PROMPT, PROMPT + " ", THREAD, tokenizer.bos_token + PROMPT, "é" * 200]
    pairs = [(c, more) for c in contexts for more in (" drum", "lamp.", "\n\nRavi's 🫖")]
    assert_same_scores(ours, stock, [pair for pair in pairs if bos or pair[0] != " "])


def test_perplexity_rolls_as_hf_does(folder):
    ours, stock = both(folder, max_length=16)
    texts = instances((PROMPT,), ("Ravi",))
    assert ours.loglikelihood_rolling(texts) == pytest.approx(stock.loglikelihood_rolling(texts))
    with pytest.raises(PromptTooLong):
        ours.loglikelihood(instances((PROMPT, " drum")))


def test_a_reading_survives_the_reply_cache(folder, tmp_path):
    ours = get_model("handover")(pretrained=folder, device="cuda:0")
    watch = {"text": "locker holds", "later": 4}
    hints = {"question": QUESTION, "policy": "recent", "keep": 50, "watch": watch}
    asked = instances((PROMPT, {"max_gen_toks": 2, "handover": hints}))
    cached = CachingLM(ours, str(tmp_path / "replies.db"))
    [first] = cached.generate_until(asked)
    computed = ours.engine.shared.tokens_computed
    [again] = cached.generate_until(asked)
    assert ours.engine.shared.tokens_computed == computed
    assert pickle.loads(pickle.dumps(again)).reading == first.reading
    tokens = len(ours.tok_encode(PROMPT))
    assert first.reading == {"prompt_tokens": tokens, "truncated": True, "survived": 0}


@pytest.mark.parametrize("cue", ["", "\nAnswer:"])
@pytest.mark.parametrize("templated", [False, True])
def test_a_policy_applies_to_tasks_without_hints(folder, templated, cue):
    limited = get_model("handover")(pretrained=folder, policy="sinks", budget=6)
    free = get_model("handover")(pretrained=folder)
    prompt = THREAD + QUESTION + cue
    if templated:
        prompt = free.apply_chat_template([{"role": "user", "content": prompt}])
    bare = instances((prompt, {"max_gen_toks": 8}))
    told = instances((prompt, {"max_gen_toks": 8, "handover": {"question": QUESTION}}))
    assert limited.generate_until(bare) == limited.generate_until(told) != free.generate_until(bare)
    pair = instances((prompt, " drum"))
    assert limited.loglikelihood(pair)[0][0] != pytest.approx(free.loglikelihood(pair)[0][0])


def test_what_cannot_be_done_is_refused(folder, tmp_path):
    backend = get_model("handover")
    ours = backend(pretrained=folder, policy="h2o", keep=50)
    with pytest.raises(InputError, match="greedy"):
        ours.generate_until(instances((PROMPT, {"temperature": 0.7})))
    with pytest.raises(InputError, match="perplexity"):
        ours.loglikelihood_rolling(instances((PROMPT,)))
    with pytest.raises(InputError, match="not in the prompt"):
        ours.generate_until(instances((PROMPT, {"handover": {"question": "Why?"}})))
    with pytest.raises(InputError, match="Cache policies cannot run"):
        backend(tiny.folder(tmp_path, "mistral", sliding_window=99), policy="recent", keep=50)
    with pytest.raises(InputError, match="Unknown dtype"):
        backend(folder, dtype="int3")
    with pytest.raises(InputError, match="Unknown model argument polcy"):
        backend(folder, polcy="sinks")
