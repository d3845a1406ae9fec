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


@dataclass(frozen=True)
class Description:
    window: int
    cache_numbers_per_token: int | None
    """Keys and values over all layers, or None for a model without attention heads."""


def describe(
    model: str, revision: str | None = None, trust_remote_code: bool = False
) -> Description:
    """Read a model's configuration, and none of its weights."""
    source = locate(model)
    require_extra("local", "torch", "transformers")
    cached = Path(source).is_dir() or _is_cached(source, revision)
    if not cached:
        _check_hub(source, revision)
    from transformers import AutoConfig

    with loading(model):
        config = AutoConfig.from_pretrained(
            source, revision=revision, trust_remote_code=trust_remote_code, local_files_only=cached
        )
    return Description(window_of(config), cache_numbers_per_token(config))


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
    asked = whole_number("max_length", max_length)
    if asked and stated and asked > stated:
        raise InputError(f"max_length={asked} is beyond the model's window of {stated:,} tokens.")
    return asked or stated or UNSTATED_WINDOW


def cache_numbers_per_token(config: Any) -> int | None:
    text = config.get_text_config()
    heads = getattr(text, "num_attention_heads", None)
    if not isinstance(heads, int):
        return None
    width = getattr(text, "head_dim", None) or text.hidden_size // heads
    kv_heads = getattr(text, "num_key_value_heads", None) or heads
    return int(2 * text.num_hidden_layers * kv_heads * width)


def placement(device: object = None, dtype: object = None) -> tuple[str, str]:
    """The device and number type to load with: by default the best device, float32 on a CPU."""
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [name for name, found in present.items() if found]
    where = usable[0] if device in (None, "auto") else str(device)
    kind = where.partition(":")[0]
    if kind not in usable:
        raise InputError(f"device={where} is not available. This machine has {', '.join(usable)}.")
    if dtype is None:
        return where, "float32" if kind == "cpu" else "auto"
    name = str(dtype).removeprefix("torch.")
    if name not in DTYPES:
        raise InputError(f"Unknown dtype {dtype!r}. Choose from {', '.join(DTYPES)}.")
    return where, name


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
