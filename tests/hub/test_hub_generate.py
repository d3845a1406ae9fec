import json
from pathlib import Path

import datasets
import pyarrow.parquet as pq
import pytest
import yaml
from harnesses import command, probes

from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.errors import InputError
from handover_audit.hub import export
from handover_audit.hub.export import write_dataset
from handover_audit.hub.rows import CANARY

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"only": "capacity,position", "threads": 1}


def generate(folder, **options):
    return write_dataset(Options.parse(SMALL | options), folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_task_gets_a_subset_that_datasets_opens_and_the_card_describes(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    folder = tmp_path / "data"
    assert command("generate", "--out", str(folder), "--threads", "1", "--seed", "7") == 0
    _, header, card = (folder / "README.md").read_text().split("---\n", 2)
    names = [config["config_name"] for config in yaml.safe_load(header)["configs"]]
    assert names == [*GENERATED, "tulving_watkins"]
    for name in names:
        rows = datasets.load_dataset(str(folder), name, split="test", cache_dir=tmp_path / "cache")
        version = MEASUREMENTS[name].version if name in GENERATED else 1
        assert f"| `{name}` | {version} | {len(rows)} |" in card
        assert all(f"| `{field}` |" in card for field in rows.column_names)
        assert set(rows["canary"]) == {CANARY}
        assert CANARY[-36:] not in json.dumps(list(rows["messages"]))
    assert CANARY in card and "| `seed` | 7 |" in card and "license: apache-2.0" in header


def test_own_files_are_marked_and_their_paths_left_out(tmp_path):
    scenario = tmp_path / "<b>ward|7.csv"
    scenario.write_bytes((EXAMPLES / "medicines.csv").read_bytes())
    folder = tmp_path / "data"
    manifest = generate(folder, scenario=str(scenario), filler=str(EXAMPLES / "family-chat.txt"))
    assert manifest.own_sources == ["scenario", "filler"]
    card = (folder / "README.md").read_text()
    assert "license: other" in card and r"| &lt;b&gt;ward\|7 |" in card
    text = card + (folder / "handover.json").read_text()
    assert not any(part in text for part in (str(tmp_path), str(EXAMPLES), "family-chat"))


def test_the_same_dataset_is_written_again_byte_for_byte_and_keeps_an_edited_card(tmp_path):
    generate(tmp_path)
    (tmp_path / "README.md").write_text("My notes.")
    before = contents(tmp_path)
    (tmp_path / "capacity/test.parquet").unlink()
    generate(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("change", [{"seed": 1}, {"threads": 2}, {"only": "capacity"}])
def test_another_dataset_is_not_overwritten(tmp_path, change):
    generate(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds a different dataset"):
        generate(tmp_path, **change)
    assert contents(tmp_path) == before


def test_other_content_is_not_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    for target in (tmp_path, tmp_path / "README.md"):
        with pytest.raises(InputError, match="already holds something else"):
            generate(target)
    assert list(contents(tmp_path).values()) == [b"Mine."]


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(manifest):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export, "card", full_disk)
    with pytest.raises(InputError, match="No space left"):
        generate(tmp_path / "data")
    assert list(tmp_path.iterdir()) == []


def test_the_card_says_how_to_score_and_what_needs_the_engine(tmp_path):
    generate(tmp_path / "a")
    generate(tmp_path / "b", only="capacity,cache_policy")
    plain, engine = ((tmp_path / name / "README.md").read_text() for name in "ab")
    assert "score_reply(row," in plain and "No subset needs" in plain
    assert "can run the subset `cache_policy`," in engine


def test_each_tier_of_the_bench_is_a_subset_and_a_task(tmp_path):
    bench = ["generate", "--preset=bench", "--threads=1", "--out", tmp_path]
    assert command(*bench, "--tier", "32k,4k") == 0
    tasks = yaml.safe_load((tmp_path / "eval.yaml").read_text())["tasks"]
    assert [task["config"] for task in tasks] == ["bench_4k", "bench_32k"]
    for task, tier in zip(tasks, ("4k", "32k"), strict=True):
        rows = pq.read_table(tmp_path / task["config"], columns=["id", "canary"]).to_pydict()
        assert rows["id"] == [each.id for each in probes(preset="bench", tier=tier, threads=1)]
        assert set(rows["canary"]) == {CANARY}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tier 4k", "it is for --preset bench"),
        ("--split train", "it is for --preset bench"),
        ("--preset bench --tier 8k", "tier"),
        ("--preset bench --words list.csv", "no part of the bench"),
        ("--preset bench --only capacity", "frozen"),
    ],
)
def test_the_benchs_options_do_not_mix_with_others(tmp_path, capsys, options, message):
    assert command("generate", "--out", tmp_path, *options.split()) == 2
    assert message in capsys.readouterr().err and not contents(tmp_path)
