"""Finding, describing and loading a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handover_audit.engine.policies import whole_number
from handover_audit.errors import InputError, require_extra
from handover_audit.silence import quiet

HUB_TIMEOUT_SECONDS = 15
UNSTATED_WINDOW = 2048
DTYPES = ("auto", "float32", "bfloat16", "float16")
OFFLINE = {"use_kernels": False}
"""Left alone, transformers fetches kernels from the Hub as it loads a model on to a GPU."""
_NO_KEYS = ("linear_attention", "conv", "mamba", "recurrent", "dummy")
"""Kinds of layer that keep a state of fixed size, or read another layer's keys, or have none."""


@dataclass(frozen=True)
class Description:
    window: int
    cache_layers: tuple[tuple[int, int | None], ...]
    """For each layer with keys and values of its own: their numbers a token, and any limit on
    the tokens that it holds."""

    @property
    def cache_numbers_per_token(self) -> int | None:
        """None for a model without attention heads."""
        return sum(numbers for numbers, _ in self.cache_layers) or None

    def cache_numbers(self, tokens: int) -> int:
        return sum(numbers * min(tokens, most or tokens) for numbers, most in self.cache_layers)


def describe(
    model: str, revision: str | None = None, trust_remote_code: bool = False
) -> Description:
    """Read a model's configuration, and none of its weights."""
    return description_of(configuration(model, revision, trust_remote_code))


def configuration(model: str, revision: str | None, trust_remote_code: bool) -> Any:
    source = locate(model)
    require_extra("local", "torch", "transformers")
    cached = Path(source).is_dir() or _is_cached(source, revision)
    if not cached:
        _check_hub(source, revision)
    from transformers import AutoConfig

    with loading(model):
        return AutoConfig.from_pretrained(
            source, revision=revision, trust_remote_code=trust_remote_code, local_files_only=cached
        )


def description_of(config: Any) -> Description:
    return Description(window_of(config), tuple(_cache_layers(config.get_text_config())))


def model_class(config: Any) -> Any:
    """Some models that also read images, such as Mistral 3, are listed only under that task."""
    import transformers

    kind = type(config)
    built_in = kind.__module__.startswith("transformers.")
    sees = built_in and kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if sees and kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        if config.is_encoder_decoder:
            raise InputError(f"A {config.model_type} model is not a causal language model.")
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def load_model(
    name: str,
    revision: str | None = None,
    device: object = None,
    dtype: object = None,
    trust_remote_code: bool = False,
) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    config = configuration(name, revision, trust_remote_code)
    from transformers import AutoTokenizer

    device, dtype = placement(config, device, dtype)
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": trust_remote_code}
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(locate(name), **options)
        model, report = model_class(config).from_pretrained(
            locate(name),
            dtype=dtype,
            device_map=device,
            output_loading_info=True,
            **options | OFFLINE,
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} is not a whole causal language model: it lacks {missing[0]}.")
    return model, tokenizer


def locate(model: str) -> str:
    """The folder or Hub id that a name stands for."""
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"{model} is not a transformers model: it has no config.json.")
        return str(folder)
    if not model or model.startswith(("/", ".", "~")) or model.count("/") > 1 or folder.exists():
        raise InputError(f"There is no model folder at {model!r}.")
    return model


def window_of(config: Any, max_length: object = None) -> int:
    text = config.get_text_config()
    names = ("n_positions", "max_position_embeddings", "n_ctx", "max_seq_len")
    stated = next((int(n) for name in names if (n := getattr(text, name, None))), None)
    for rope in rope_settings(text):
        # A configuration that turns YaRN on often still states the window without it.
        if stated and rope.get("rope_type") == "yarn":
            trained = rope.get("original_max_position_embeddings") or stated
            stated = max(stated, int(trained * (rope.get("factor") or 1)))
    asked = whole_number("max_length", max_length)
    if asked and stated and asked > stated:
        raise InputError(f"max_length={asked} is beyond the model's window of {stated:,} tokens.")
    return asked or stated or UNSTATED_WINDOW


def rope_settings(text_config: Any) -> list[dict[str, Any]]:
    """One for the model, or one for each kind of layer."""
    rope = getattr(text_config, "rope_parameters", None) or {}
    return [each for each in rope.values() if isinstance(each, dict)] or [rope]


def _cache_layers(text: Any) -> Iterator[tuple[int, int | None]]:
    from transformers.cache_utils import get_layer_types_and_kwargs

    if not hasattr(text, "num_hidden_layers"):
        return
    kinds, options = get_layer_types_and_kwargs(text)
    for kind, option, layer in zip(kinds, options, text.per_layer_config, strict=False):
        heads = getattr(layer, "num_attention_heads", None)
        if isinstance(heads, int) and kind not in _NO_KEYS:
            width = getattr(layer, "head_dim", None) or layer.hidden_size // heads
            kv_heads = getattr(layer, "num_key_value_heads", None) or heads
            yield 2 * kv_heads * width, option.get("sliding_window")


def placement(config: Any, device: object = None, dtype: object = None) -> tuple[str, str]:
    """The device and number type to load with.

    By default they are the best device and the checkpoint's own type, or float32 on a processor
    that cannot multiply in that type. So no weight is ever rounded unasked.
    """
    import torch

    from handover_audit.engine.device import has_bfloat16

    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [name for name, found in present.items() if found]
    where = usable[0] if device in (None, "auto") else str(device)
    kind = where.partition(":")[0]
    if kind not in usable:
        raise InputError(f"device={where} is not available. This machine has {', '.join(usable)}.")
    own = type_name(config.dtype or "auto")
    if dtype is None:
        is_fast = kind != "cpu" or (own == "bfloat16" and has_bfloat16())
        return where, own if is_fast else "float32"
    if (name := type_name(dtype)) not in DTYPES:
        raise InputError(f"Unknown dtype {dtype!r}. Choose from {', '.join(DTYPES)}.")
    return where, own if name == "auto" else name


def type_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Load quietly, and turn a failure into one line."""
    try:
        with quiet():
            yield
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the model {model}: {reason}") from error


def _is_cached(model: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    try:
        return isinstance(try_to_load_from_cache(model, "config.json", revision=revision), str)
    except ValueError:
        raise InputError(f"{model!r} is neither a folder nor a Hugging Face model id.") from None


def _check_hub(model: str, revision: str | None) -> None:
    """Ask once with a short timeout, where a download would wait and retry."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        url = hf_hub_url(model, "config.json", revision=revision)
        get_hf_file_metadata(url, timeout=HUB_TIMEOUT_SECONDS)
    except Exception as error:  # The classes differ with the Hub client's HTTP library.
        raise InputError(
            f"{model!r} is not a folder, and the Hugging Face Hub did not supply it "
            f"({type(error).__name__}). Check the name, the connection and, if it is gated, "
            "your login."
        ) from error
