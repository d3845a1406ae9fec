from pathlib import Path

import pytest

from handover_audit.cli.data_commands import check, init
from handover_audit.errors import InputError

ROOT = Path(__file__).parents[2]


def test_the_starter_passes_check(tmp_path, capsys):
    init(tmp_path / "mine.yaml")
    check(str(tmp_path / "mine.yaml"))
    summary, sample = capsys.readouterr().out.split("Sample thread")
    assert "insulin glargine (glargine | Lantus)" in summary
    assert "tablet dose: 6 values, no indirect questions" in summary
    assert "?" in sample


def test_init_never_overwrites(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("my work")
    with pytest.raises(InputError, match="already exists"):
        init(path)
    assert path.read_text() == "my work"


@pytest.mark.parametrize(
    ("name", "message"), [("absent/mine.yaml", "cannot be written"), ("mine.csv", "is YAML")]
)
def test_init_names_a_bad_path(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        init(tmp_path / name)


def test_the_example_spreadsheet_passes_check(capsys):
    check(str(ROOT / "examples" / "medicines.csv"))
    out = capsys.readouterr().out
    assert "edoxaban (Savaysa | Lixiana)" in out
    assert "Low: 1 mg; 2.5 mg; 5 mg" in out


def test_check_names_the_columns_that_it_ignored(tmp_path, capsys):
    path = tmp_path / "mine.csv"
    path.write_text("value,Brand names,,group,\nwarfarin,Coumadin,x,,\nheparin,,,,\napixaban,,,,\n")
    check(str(path))
    assert "\nIgnored columns: 'Brand names', column 3\n" in capsys.readouterr().out
    check(str(ROOT / "tests/cases/alias-none.csv"))
    assert "Ignored" not in capsys.readouterr().out


@pytest.mark.parametrize("language", ["csv", "yaml"])
def test_the_manuals_examples_pass_check(tmp_path, capsys, language):
    manual = (ROOT / "docs" / "your-data.md").read_text(encoding="utf-8")
    path = tmp_path / f"example.{language}"
    path.write_text(manual.split(f"```{language}\n")[1].split("```")[0])
    check(str(path))
    assert "blood thinner: 3 values" in capsys.readouterr().out
