"""The page in headless Chromium, offline. .ci/install-browser installs it."""

import os
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright
from report.simulated_results import erratic, simulate

from handover_audit.datasets_gen.measurements import GENERATED
from handover_audit.report.files import write_reports

SCRIPT = "<script>document.title='ran'</script><img src=x.png>" + "W" * 90
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def chromium():
    if found := shutil.which("chromium") or shutil.which("chromium-browser"):
        return found
    give_up = pytest.fail if os.environ.get("HANDOVER_REQUIRE_BROWSER") == "1" else pytest.skip
    give_up("Chromium is not on PATH. Run .ci/install-browser.")


@pytest.fixture(scope="module")
def opened(chromium, tmp_path_factory):
    guess = erratic()
    run = simulate(
        lambda probe, content: (
            f"No idea. {SCRIPT}" if probe.measurement == "position" else guess(probe, content)
        ),
        only=",".join(GENERATED),
        levels="eviction=500,1000,editing=2",
        arms="none,sheet,restate,written_focused",
        threads=4,
        with_trials=True,
    )
    run.results.model = run.results.command = run.results.scenario = SCRIPT
    folder = tmp_path_factory.mktemp("report")
    write_reports(run.results, folder, run.failures())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        seen = SimpleNamespace(page=browser.new_page(offline=True), messages=[], requests=[])
        seen.page.on("console", lambda message: seen.messages.append(message.text))
        seen.page.on("pageerror", seen.messages.append)
        seen.page.on("request", lambda request: seen.requests.append(request.url))
        seen.page.goto((folder / "report.html").as_uri())
        yield seen
        browser.close()


def test_it_loads_nothing_and_logs_nothing(opened):
    assert opened.requests == [opened.page.url]
    assert opened.messages == []


@pytest.mark.parametrize("section", [*GENERATED, "wrong", "older"])
def test_every_chart_is_drawn(opened, section):
    figures = opened.page.locator(f"#{section} figure").all()
    assert figures
    for figure in figures:
        assert figure.locator("svg").bounding_box()["width"] > 250
        marks = figure.locator(".mark-symbol path, .mark-rect path")
        assert marks.evaluate_all("marks => marks.some(mark => mark.getBBox().width > 3)")
        if section in GENERATED:
            labels = set(figure.locator("svg text").all_text_contents())
            assert {"no sheet", "sheet", "ceiling", "written, focused", "bar 90%"} <= labels
            assert "chance" in labels


def test_markup_in_a_reply_is_shown_as_text(opened):
    page = opened.page
    assert f"No idea. {SCRIPT}" in page.locator(".reply .text").all_inner_texts()
    assert page.locator("h1").inner_text() == page.locator("pre").last.inner_text() == SCRIPT
    assert page.locator("script, img").count() == 0


@pytest.mark.parametrize("width", [320, 390, 768, 1280])
def test_nothing_overflows_even_unfolded(opened, width):
    page, folds = opened.page, opened.page.locator("details")
    page.set_viewport_size({"width": width, "height": 800})
    folds.evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    scrolling = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    assert page.locator(".table").evaluate_all(scrolling) == 0
    folds.evaluate_all("all => all.forEach(each => each.open = false)")


def test_on_a_phone_chart_text_is_whole_and_legible(opened):
    opened.page.set_viewport_size({"width": 390, "height": 800})
    faults = """all => all.filter(text => {
        const box = text.getBoundingClientRect(), svg = text.closest('svg').getBoundingClientRect()
        return box.left < svg.left - 3 || box.right > svg.right + 1 || box.height < 12
    }).map(text => text.textContent)"""
    assert opened.page.locator("svg text").evaluate_all(faults) == []


def test_on_a_phone_the_next_step_is_on_the_first_screen(opened):
    opened.page.set_viewport_size({"width": 390, "height": 800})
    step = opened.page.locator(".lead .step").bounding_box()
    # This page's hostile title is several lines longer than a real one.
    assert step["y"] + step["height"] - opened.page.locator("h1").bounding_box()["height"] < 700


def test_all_text_has_a_contrast_of_four_and_a_half(opened):
    faint = """all => {
        const parts = colour => colour.match(/[\\d.]+/g).map(Number)
        const light = colour => parts(colour).slice(0, 3).reduce(
            (sum, c, n) => sum + [.2126, .7152, .0722][n] * ((c / 255 + .055) / 1.055) ** 2.4, .05)
        const behind = each => {
            const colour = getComputedStyle(each).backgroundColor
            return parts(colour)[3] === 0 ? behind(each.parentElement) : colour
        }
        return all.filter(each => {
            const style = getComputedStyle(each)
            const ink = each.closest('svg') ? style.fill : style.color
            const ratio = light(ink) / light(behind(each))
            return Math.max(ratio, 1 / ratio) < 4.5
        }).map(each => each.textContent)
    }"""
    assert opened.page.locator("body :not(svg, svg *), svg text").evaluate_all(faint) == []


def test_the_criteria_are_folded_on_screen_and_unfolded_in_print(opened):
    page, shows = opened.page, "list => list.checkVisibility()"
    assert not page.locator("#criteria ol").evaluate(shows)
    page.emulate_media(media="print")
    assert page.locator("#criteria ol").evaluate(shows)
    page.emulate_media(media="screen")
