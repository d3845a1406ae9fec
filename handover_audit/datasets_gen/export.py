"""Probes as Hugging Face datasets."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.errors import InputError

_TEXTS = pa.list_(pa.string())
_TYPES = {
    "thread_index": pa.int64(),
    "level": pa.int64(),
    "number": pa.int64(),
    "tokens": pa.int64(),
    "stale": _TEXTS,
    "choices": _TEXTS,
    "in_thread": _TEXTS,
    "messages": pa.list_(pa.struct({"role": pa.string(), "content": pa.string()})),
}
_LIGHT = [field.name for field in fields(Probe) if field.name != "content"]
_SCHEMA = pa.schema({name: _TYPES.get(name, pa.string()) for name in [*_LIGHT, *_TYPES]})
_TOKENS_PER_ROW_GROUP = 8_000_000


def row(probe: Probe) -> dict[str, Any]:
    content = probe.content()
    light = {name: getattr(probe, name) for name in _LIGHT}
    return {**light, "messages": content.messages, "in_thread": content.in_thread}


def write_dataset(plan: Plan, folder: Path) -> dict[str, int]:
    """One Parquet subset for each measurement. Returns how many rows each holds."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose another folder with --out.")
    counts = {design.measurement: _write_subset(plan, design, folder) for design in plan.designs}
    configs = [
        {"config_name": name, "data_files": [{"split": "test", "path": f"{name}/test.parquet"}]}
        for name in counts
    ]
    (folder / "README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")
    return counts


def _write_subset(plan: Plan, design: Design, folder: Path) -> int:
    path = folder / design.measurement / "test.parquet"
    path.parent.mkdir(parents=True)
    count = 0
    with pq.ParquetWriter(path, _SCHEMA, compression="zstd") as writer:
        for batch in _batches(replace(plan, designs=(design,)).probes()):
            writer.write_table(pa.Table.from_pylist([row(probe) for probe in batch], _SCHEMA))
            count += len(batch)
    return count


def _batches(probes: Iterator[Probe]) -> Iterator[list[Probe]]:
    batch: list[Probe] = []
    tokens = 0
    for probe in probes:
        batch.append(probe)
        tokens += probe.tokens
        if tokens >= _TOKENS_PER_ROW_GROUP:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch
