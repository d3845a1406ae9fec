"""One checked configuration of a run, whether it came from flags, a file or Python."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import AfterValidator, Field

from handover_audit.datasets_gen.options import (
    CheckedOptions,
    OptionError,
    Options,
    Paths,
    Typed,
    as_list,
)
from handover_audit.errors import InputError, unknown
from handover_audit.inputs.documents import Node, read_document
from handover_audit.systems.proxy.settings import Fill, ProxySettings
from handover_audit.systems.system import System

MOST_CONFIG_BYTES = 1_000_000
_LONGEST_LABEL = 200
_WHICH = {"model", "base_url", "app", "agent", "acp"}
_MAPPINGS = ("model_args", "generation")


def _one_line(label: str) -> str:
    if not 0 < len(line := " ".join(label.split())) <= _LONGEST_LABEL:
        raise ValueError(f"give 1 to {_LONGEST_LABEL} characters")
    # Bytes of a command line that are not UTF-8 could not be stored.
    return line.encode(errors="backslashreplace").decode()


class SystemOptions(CheckedOptions):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$")] | None = None
    model: str | None = None
    base_url: str | None = None
    app: str | Callable[..., Any] | None = None
    agent: str | Callable[..., Any] | None = None
    acp: str | None = None
    upstream: str | None = None
    fill: Fill | None = None
    proxy_port: Annotated[int, Field(ge=1, le=65_535)] | None = None
    system: str | None = None
    model_args: dict[str, Any] = {}
    generation: dict[str, Any] = {}
    max_tokens: int | None = None
    temperature: float | None = None
    max_connections: int | None = None
    max_retries: int | None = None
    timeout: int | None = None
    mixture: bool = False

    def as_system(self, data: Options, run: "RunOptions") -> System:
        named = self.model_dump(
            include={"max_tokens", "temperature", "max_connections", "max_retries"}
        )
        named["attempt_timeout"] = self.timeout
        generation = self.generation | {k: v for k, v in named.items() if v is not None}
        if sum(each is not None for each in (self.app, self.agent, self.acp)) > 1:
            raise InputError("Give just one of --app, --agent and --acp.")
        is_agent, proxy = (self.agent, self.acp) != (None, None), self._proxy(data, run)
        if proxy and not is_agent:
            raise InputError("--upstream is for --agent or --acp. For a model, use --base-url.")
        settings = self.model_args, generation, self.system, self.name, is_agent, proxy
        if self.acp is None:
            code = self.agent if is_agent else self.app
            return System(self.model, self.base_url, code, *settings, mixture=self.mixture)
        from handover_audit.agents.acp import AcpAgent

        program = AcpAgent(self.acp, self.model, data.window)
        if program.needs_proxy and not proxy:
            raise InputError(f"--acp {program.name} needs its model's address. Add --upstream URL.")
        if not run.dry_run:
            program.check()
        return System(None, self.base_url, program, *settings, (program.name, program.settings))

    def _proxy(self, data: Options, run: "RunOptions") -> ProxySettings | None:
        if self.upstream is None:
            if self.fill == "usage" or self.proxy_port:
                raise InputError(
                    "--fill usage and --proxy-port are the proxy's. Add --upstream URL."
                )
            return None
        given = self.fill or "tokens", self.proxy_port or 0, run.budget, data.window
        return ProxySettings(self.upstream.strip(), *given)


class RunOptions(CheckedOptions):
    label: Annotated[Typed, AfterValidator(_one_line)] | None = None
    words: str | None = None
    independent: bool | None = None
    running: bool | None = None
    control: bool | None = None
    grader: str | None = None
    grader_base_url: str | None = None
    bar: float = 0.9
    find_limit: bool = False
    until_decided: bool = False
    budget: int | None = None
    gate: bool = False
    gate_arm: str | None = None
    dry_run: bool = False
    price_in: float | None = None
    price_out: float | None = None
    show_filler: bool = False
    out: Path | None = None
    reuse: Paths = ()

    def price(self, tokens_in: float, tokens_out: float) -> float | None:
        if self.price_in is None and self.price_out is None:
            return None
        return (tokens_in * (self.price_in or 0) + tokens_out * (self.price_out or 0)) / 1e6


KEYS = tuple({**SystemOptions.model_fields, **Options.model_fields, **RunOptions.model_fields})


class RunConfig(NamedTuple):
    systems: list[System]
    data: Options
    run: RunOptions


def load_config(file: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> RunConfig:
    """`given` overrides the file. None stands for an option that was left out."""
    given = {name: _as_typed(value) for name, value in given.items() if value is not None}
    nodes = (
        _entries(read_document(Path(file), MOST_CONFIG_BYTES), file, (*KEYS, "systems"))
        if file
        else {}
    )
    naming = {"model", "app", "agent", "acp", "systems"}
    if given.keys() & naming or ("base_url" in given and "systems" in nodes):
        # --model alone still goes to the file's endpoint.
        own_code = given.keys() & {"app", "agent", "acp"}
        dropped = naming | {"base_url"} if own_code else naming - {"acp"}
        nodes = {name: node for name, node in nodes.items() if name not in dropped}
    options = {name: _plain(node, name, file) for name, node in nodes.items() if not node.null}
    try:
        return _checked(_overridden(options, given), given)
    except OptionError as error:
        if error.option in nodes and error.option not in given:
            raise InputError(f"{file}, line {nodes[error.option].line}: {error}") from None
        raise


def _overridden(options: Mapping[str, Any], by: Mapping[str, Any]) -> dict[str, Any]:
    """Model arguments and generation settings are overridden one by one."""
    both = (n for n in _MAPPINGS if all(isinstance(each.get(n), dict) for each in (options, by)))
    return {**options, **by, **{name: options[name] | by[name] for name in both}}


def _checked(options: dict[str, Any], overriding: Mapping[str, Any]) -> RunConfig:
    listed = options.pop("systems", None) or [{}]
    if not isinstance(listed, list) or not all(isinstance(each, Mapping) for each in listed):
        raise OptionError("systems", "systems: give a list, each item with keys such as model.")
    for name in options:
        if name not in KEYS:
            raise unknown("option", name, KEYS)

    def part(fields: Collection[str], of: Mapping[str, Any] = options) -> dict[str, Any]:
        return {name: value for name, value in of.items() if name in fields}

    shared, systems = part(SystemOptions.model_fields), []
    data = Options.parse(part(Options.model_fields.keys() - {"system"}))
    run = RunOptions.parse(part(RunOptions.model_fields))
    for own in listed:
        each = _overridden(_overridden(shared, own), part(SystemOptions.model_fields, overriding))
        for model, prompt in product(as_list(each.get("model")), as_list(each.get("system"))):
            systems.append(
                SystemOptions.parse(each | {"model": model, "system": prompt}).as_system(data, run)
            )
        if not any(map(each.get, _WHICH)) and any(other.keys() & _WHICH for other in listed):
            which = own.get("name") or f"item {listed.index(own) + 1}"
            raise OptionError("systems", f"systems: {which} names no model, though others do.")
    if not systems:
        raise InputError("model and system cannot be empty lists.")
    return RunConfig(systems, data, run)


def _as_typed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_typed(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _entries(node: Node, file: object, known: Sequence[str]) -> dict[str, Node]:
    if not isinstance(node.content, dict):
        raise InputError(f"{file}, line {node.line}: expected keys, such as `model:`.")
    for key, entry in node.content.items():
        if key.replace("-", "_") not in known:
            raise InputError(f"{file}, line {entry.line}: {unknown('option', key, known)}")
    return {key.replace("-", "_"): entry for key, entry in node.content.items()}


def _plain(node: Node, key: str, file: object, is_setting: bool = False) -> Any:
    """Scalars stay as they were typed, for the options to read, unless they are a model's."""
    content, is_setting = node.content, is_setting or key in _MAPPINGS
    if isinstance(content, str):
        return None if node.null else setting(key, content) if is_setting else content
    if isinstance(content, list):
        return [_plain(each, key, file, is_setting) for each in content]
    if key == "systems":
        content = _entries(node, file, tuple(SystemOptions.model_fields))
    return {name: _plain(each, name, file, is_setting) for name, each in content.items()}


def setting(name: str, text: str) -> Any:
    """A model argument or generation setting, typed as Inspect would type it."""
    try:
        value = yaml.safe_load(text)
        json.dumps(value, allow_nan=False)  # YAML also reads dates, which cannot be stored.
    except (yaml.YAMLError, TypeError, ValueError):
        return text
    return text if name == "api_key" else value
