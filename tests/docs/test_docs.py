"""The manual names only what exists."""

import ast
import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest
import typer.main

from handover_audit.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "benchmarks/README.md"]
PAGES += sorted(ROOT.glob("docs/*.md"))
SOURCE = sorted(ROOT.glob("handover_audit/**/*.py"))


def from_root(page):
    return page.relative_to(ROOT).as_posix()


every_page = pytest.mark.parametrize("page", PAGES, ids=from_root)


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_what_the_generator_writes():
    script = runpy.run_path(str(ROOT / "docs/write_reference.py"))
    assert read(script["PAGE"]) == script["reference"](), "run docs/write_reference.py"


def test_the_readme_leads_to_every_page():
    assert [page for page in map(from_root, PAGES[1:]) if f"({page}" not in read(PAGES[0])] == []


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_commands_take_the_options_that_they_are_shown_with():
    commands = typer.main.get_command(app).commands
    text = "\n".join(map(read, PAGES)).replace("\\\n", "")
    shown = re.findall(r"(?:^|`)handover-audit ([a-z-]+)([^`\n]*)", text, re.MULTILINE)
    assert {name for name, _ in shown} == set(commands)
    for name, rest in shown:
        known = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(re.findall(r" (--?[A-Za-z][\w-]*)", rest)) <= known | {"--help"}, rest


def test_the_public_api_can_be_imported():
    rows = re.findall(r"^\| (`handover_audit.*?) \| (.*?) \|", read(ROOT / "docs/api.md"), re.M)
    assert len(rows) == 16
    for modules, names in rows:
        for module in map(import_module, re.findall(r"`([\w.]+)`", modules)):
            assert all(hasattr(module, name) for name in re.findall(r"(?:^|, )`(\w+)`", names))


@every_page
def test_the_scripts_and_tests_that_a_page_names_exist(page):
    named = re.findall(r"\b(?:benchmarks|docs|tests)/[\w/]+\.(?:py|json)\b", read(page))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_code_names_only_pages_that_exist():
    files = [*SOURCE, *ROOT.glob("benchmarks/*.py"), *ROOT.glob("examples/**/*.py")]
    files += [*ROOT.glob("handover_audit/**/*.yaml"), *ROOT.glob("handover_audit/**/*.html")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", read(file))}
    assert named <= set(map(from_root, PAGES))


def test_troubleshooting_quotes_real_messages():
    nodes = (node for file in SOURCE for node in ast.walk(ast.parse(read(file))))
    strings = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    section = read(ROOT / "docs/quickstart.md").split("## Troubleshooting")[1]
    messages = re.findall(r"^\| `(.+?)` \|", section, re.MULTILINE)
    parts = [part.strip() for message in messages for part in message.split("...")]
    assert messages and [part for part in parts if part not in strings] == []


@pytest.mark.parametrize("page", ["docs/api.md", "docs/sheet.md", "docs/agents.md", "README.md"])
def test_python_examples_compile_and_import_what_exists(page):
    for source in re.findall(r"```python\n(.*?)```", read(ROOT / page), re.DOTALL):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                assert all(hasattr(import_module(node.module), each.name) for each in node.names)


def test_the_sheets_example_prints_what_the_page_shows(capsys):
    page = read(ROOT / "docs/sheet.md")
    source, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL).groups()
    exec(source, {})
    assert capsys.readouterr().out == shown
