"""Training a memory's projection, with the encoder and the decoder frozen."""

import random
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from handover_audit.datasets_gen.memory_lessons import Lesson, Lessons
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.streams import stream
from handover_audit.disk import ELSEWHERE, is_taken, make_folder
from handover_audit.engine.chat import Chat
from handover_audit.engine.encoding import PromptEncoder
from handover_audit.engine.injection import injected, key_and_value_layers
from handover_audit.engine.requests import PLACEHOLDER, Job, Request
from handover_audit.engine.source import load_model
from handover_audit.engine.trained_memory import (
    MEMORY_FILE,
    MemoryInfo,
    read_tensors,
    weights_digest,
    write_tensors,
)
from handover_audit.errors import InputError
from handover_audit.handover.memory.encoder import MINILM, MULTILINGUAL, Encodings, shared_encodings
from handover_audit.handover.memory.episodic import cue
from handover_audit.handover.memory.larimar import nearest
from handover_audit.runner.progress import Watcher

CHECKPOINT_FILE = "checkpoint.safetensors"
_BATCH = 32
_RATE = 0.01
_WARM_UP_STEPS = 10
_STEPS_BETWEEN_SAVES = 20
_LESSONS, _HELD_OUT_BATCHES = 3_000, 8
_RIDGE, _INPUT_LENGTH, _NOISE_LENGTH = 0.01, 4, 1.5
_MOMENTS = ("exp_avg", "exp_avg_sq")
_NO_TARGET = -100


def train(model: str, scenario: Scenario, folder: Path, steps: int, watcher: Watcher) -> MemoryInfo:
    """Resumes what `folder` holds. Each step's lessons follow from its number alone."""
    encoder = MINILM if scenario.language in (None, "en") else MULTILINGUAL
    watcher.note(f"Loading {model}")
    info = MemoryInfo(
        decoder=model,
        decoder_digest=weights_digest(model),
        encoder=encoder,
        scenario=scenario.name,
        scenario_digest=scenario.with_more_values.digest,
        values=sorted(scenario.aliases),
        scope=0,
        steps=steps,
    )
    if done := _finished(folder, info):
        watcher.note(f"{folder} is trained already.")
        return done
    lessons, encodings = Lessons(scenario), shared_encodings(encoder)
    decoder, rng = _Decoder(model), stream("memory", "lessons")
    pool = [lessons.lesson(rng) for _ in range(min(_LESSONS, _BATCH * steps))]
    projection = _Projection(decoder, pool, encodings)
    optimiser = torch.optim.Adam([projection.learned], betas=(0.9, 0.95))
    make_folder(folder)
    if (checkpoint := folder / CHECKPOINT_FILE).exists():
        info, tensors = read_tensors(checkpoint)
        saved = {name: torch.tensor(each, device=decoder.device) for name, each in tensors.items()}
        projection.learned.data = saved.pop("learned")
        optimiser.state[projection.learned] = saved | {"step": torch.tensor(float(info.steps_done))}
    watcher.begin("Steps", steps, info.steps_done)
    for step in range(info.steps_done, steps):
        rng = stream("memory", "step", step)
        batch = rng.sample(pool, _BATCH)
        job = decoder.job(lessons, rng, step, batch)
        loss, _ = decoder.read(job, projection(batch, noise=rng))
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        info.steps_done += 1
        if info.steps_done % _STEPS_BETWEEN_SAVES == 0:
            state = {name: optimiser.state[projection.learned][name] for name in _MOMENTS}
            write_tensors(checkpoint, info, _stored(learned=projection.learned, **state))
        watcher.advance()
    info.scope = _scope(lessons, encodings)
    info.held_out = _held_out(Lessons(scenario, held_out=True), decoder, projection, steps)
    write_tensors(folder / MEMORY_FILE, info, _stored(**projection.folded()))
    checkpoint.unlink(missing_ok=True)
    return info


def _finished(folder: Path, wanted: MemoryInfo) -> MemoryInfo | None:
    """Refuses a folder that holds anything but this training."""
    for name in (MEMORY_FILE, CHECKPOINT_FILE):
        if (folder / name).is_file():
            found, _ = read_tensors(folder / name)
            same = {"decoder_digest", "encoder", "scenario_digest", "steps"}
            if found.model_dump(include=same) != wanted.model_dump(include=same):
                raise InputError(
                    f"{folder} holds another memory: {found.decoder}, {found.steps:,} steps on "
                    f"{found.scenario} as it then was. {ELSEWHERE}"
                )
            return found if name == MEMORY_FILE else None
    if is_taken(folder):
        raise InputError(f"{folder} is not empty, and holds no memory. {ELSEWHERE}")
    return None


class _Decoder:
    def __init__(self, name: str) -> None:
        self.model, self._tokenizer = load_model(name, dtype="float32")
        self.model.eval().requires_grad_(False)
        self.device = self.model.device
        self._chat, self._encoder = Chat(self._tokenizer), PromptEncoder(self._tokenizer)

    def job(self, lessons: Lessons, rng: random.Random, step: int, batch: Sequence[Lesson]) -> Job:
        """One question, and each answer as a choice. The steps take the ways of asking in turn."""
        messages, prefix = lessons.asking(rng)
        in_chat = self._chat.render([dict(message) for message in messages])
        bare = "\n".join(message["content"] for message in messages)
        free = in_chat, self._tokenizer.eos_token if self._tokenizer.chat_template else "\n"
        # lm-eval uses no chat template unless it is told to.
        prompt, end = (free, (in_chat + prefix, "."), free, (f"{bare}\n{prefix}", ".\n"))[step % 4]
        job = self._encoder.job(Request(prompt))
        answers = [f" {lesson.answer}{end}" for lesson in batch]
        choices = self._tokenizer(answers, add_special_tokens=False)["input_ids"]
        return Job(job.prompt, tuple(map(tuple, choices)))

    def read(self, job: Job, states: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and whether each row of `states` makes the model say its choice.

        Only the prompt's last token reads the memory, so the rest is computed once for all rows.
        """
        with torch.no_grad():
            question = torch.tensor([job.prompt[:-1]], device=self.device)
            cache = self.model(question, use_cache=True, logits_to_keep=1).cache
            cache.batch_repeat_interleave(len(job.choices))
        targets = self._padded(job.choices, _NO_TARGET)
        tokens = self._padded([(PLACEHOLDER, job.prompt[-1], *c[:-1]) for c in job.choices], 0)
        with injected(self.model, torch.arange(len(tokens)) * tokens.shape[1], states):
            # Positions, not a count: a count gives a strided slice, on which the head is slow.
            kept = torch.arange(1, tokens.shape[1], device=self.device)
            logits = self.model(tokens, cache=cache, logits_to_keep=kept).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
        return loss, ((logits.argmax(-1) == targets) | (targets == _NO_TARGET)).all(-1)

    def states(self, text: str) -> list[Tensor]:
        """The model's own keys and values for a text, a row for each token."""
        found: list[Tensor] = []
        layers = key_and_value_layers(self.model)
        hooks = [
            each.register_forward_hook(lambda *call: found.append(call[2][0])) for each in layers
        ]
        prompt = self._chat.render([{"role": "user", "content": text}])
        self.model(torch.tensor([self._encoder.job(Request(prompt)).prompt], device=self.device))
        for hook in hooks:
            hook.remove()
        return found

    def _padded(self, rows: Sequence[Sequence[int]], padding: int) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], True, padding).to(self.device)


class _Projection:
    """One linear map, trained in units that make it quick to learn."""

    def __init__(self, decoder: _Decoder, pool: Sequence[Lesson], encodings: Encodings) -> None:
        self._encodings, self._device = encodings, decoder.device
        lines = self._encoded(pool)
        self._mean = lines.mean(0)
        self._whitening = _whitening(lines, [each.answer for each in pool])
        own = decoder.states(pool[0].line)
        # Heads rest their spare attention on the first token, so a copy of it is read from the
        # start and does no harm.
        self._start = torch.cat([each[0] for each in own])
        self._scale = torch.cat([each[1:].std().expand(each.shape[1]) for each in own])
        shape = len(self._start), lines.shape[1] + 1
        self.learned = torch.zeros(shape, device=self._device, requires_grad=True)

    def __call__(self, lessons: Sequence[Lesson], noise: random.Random | None = None) -> Tensor:
        whitened = (self._encoded(lessons) - self._mean) @ self._whitening
        if noise:
            # Without it, a readout that is a little off gives nonsense.
            seeded = torch.Generator().manual_seed(noise.getrandbits(32))
            drawn = torch.randn(whitened.shape, generator=seeded).to(self._device) @ self._whitening
            whitened = whitened + _NOISE_LENGTH * torch.nn.functional.normalize(drawn)
        return self._start + self._scale * (whitened @ self.learned[:, 1:].T + self.learned[:, 0])

    def folded(self) -> dict[str, Tensor]:
        weight = self._scale[:, None] * self.learned[:, 1:] @ self._whitening.T
        bias = self._start + self._scale * self.learned[:, 0] - weight @ self._mean
        return {"weight": weight, "bias": bias}

    def _encoded(self, lessons: Sequence[Lesson]) -> Tensor:
        vectors = self._encodings([each.line for each in lessons])
        return torch.tensor(vectors, dtype=torch.float32, device=self._device)


def _whitening(lines: Tensor, answers: list[str]) -> Tensor:
    """Keeps the directions that tell values apart, and shrinks those of subject and wording."""
    labels = torch.tensor(np.unique(answers, return_inverse=True)[1], device=lines.device)
    members = torch.nn.functional.one_hot(labels).float()
    means = members @ (members.T @ lines / members.sum(0)[:, None])
    variances, axes = torch.linalg.eigh(torch.cov((lines - means).T))
    whitening: Tensor = axes * (variances + _RIDGE * lines.var(0).mean()).rsqrt() @ axes.T
    # A new wording moves a line where no lesson went, and weights there would be noise.
    signal, axes = torch.linalg.eigh(torch.cov((means @ whitening).T))
    whitening = whitening @ (axes * signal / (signal + 1)) @ axes.T
    length: Tensor = ((lines - lines.mean(0)) @ whitening).norm(dim=1).mean()
    return whitening * _INPUT_LENGTH / length


def _scope(lessons: Lessons, encodings: Encodings) -> float:
    """The cosine that best parts questions about held facts from small talk."""
    rng = stream("memory", "scope")
    facts = [lessons.fact(rng) for _ in range(64)]
    cues = encodings([cue(*fact) for fact in facts])
    texts = [(lessons.question(rng, fact), 1) for fact in facts]
    texts += [(text, -1) for text in lessons.small_talk(rng, 1_500)]
    ranked = sorted((nearest(encodings, text, cues)[1], side) for text, side in texts)
    last_outside = int(np.argmin([*accumulate(side for _, side in ranked[:-1])]))
    return round((ranked[last_outside][0] + ranked[last_outside + 1][0]) / 2, 3)


@torch.no_grad()
def _held_out(
    lessons: Lessons, decoder: _Decoder, projection: _Projection, steps: int
) -> dict[str, float]:
    shares = {}
    for name, as_update in (("lines", False), ("updates", True)):
        rng, right = stream("memory", "held out"), []
        for step in range(min(_HELD_OUT_BATCHES, 1 + steps // 10)):
            batch = [lessons.lesson(rng, as_update) for _ in range(_BATCH)]
            _, said = decoder.read(decoder.job(lessons, rng, step, batch), projection(batch))
            right += said.tolist()
        shares[name] = sum(right) / len(right)
    return shares


def _stored(**tensors: Tensor) -> dict[str, Any]:
    return {name: each.detach().cpu().contiguous().numpy() for name, each in tensors.items()}
