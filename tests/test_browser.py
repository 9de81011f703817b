"""MLflow and the report in headless Chromium. Set SCREENSHOTS to a folder to keep pictures of them."""

import os
import shutil
import signal
import socket
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from support import command
from synthetic import write_study

from typoblind.analysis.report import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
ODD = "blind:<b>&_%"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results") / "study"
    return write_study(folder, conditions=["baseline", "blind:syntax", ODD], seeds=2, languages=12)


@pytest.fixture
def page(request):
    only_loopback = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=only_loopback)
        page = browser.new_page(viewport={"width": 1700, "height": 1000})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)


@pytest.fixture
def link(record):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with subprocess.Popen(command("ui", record.folder, "--port", port), stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = ui.stdout.readline().split()[-1]
            assert "holds every finished run" in ui.stdout.readline()
            yield link
        finally:
            ui.send_signal(signal.SIGTERM)


def test_the_report_opens_with_no_network(record, page):
    write_report([record], record.report)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.context.set_offline(True)
    page.goto((record.report / "index.html").as_uri())
    headings = page.locator("h2").all_inner_texts()
    assert (headings[0], headings[-1]) == ("Verdicts", "Method and data")
    assert f"pos, {ODD} λ=1" in page.locator("dt").all_inner_texts()
    widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert (len(widths), min(widths) > 300) == (5, True)
    assert [url for url in asked if not url.startswith("data:")] == [page.url]


def test_mlflow_filters_by_condition_and_shows_two_runs_alpha_side_by_side(link, page):
    page.goto(link)
    # The Assistant opens on a first visit, and leaves the Compare page no room for its list of files.
    page.locator("[data-component-id='mlflow.assistant.chat_panel.close']").click()
    expect(page.get_by_role("columnheader", name="condition").first).to_be_visible()
    page.wait_for_function("() => document.querySelector('.ag-header-cell[col-id*=Name]').offsetWidth > 300")
    box = page.get_by_test_id("search-box")
    box.fill(f"params.condition = '{ODD}' and params.kind = 'run'")
    box.press("Enter")
    expect(page.get_by_text("3 matching runs")).to_be_visible()  # with their parent
    page.get_by_role("row").filter(has=page.get_by_role("link", name="study")).get_by_role("button").first.click()
    for seed in (0, 1):
        row = page.get_by_role("row").filter(has=page.get_by_role("link", name=f"pos {ODD} λ=1 seed {seed}"))
        row.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare").click()
    page.get_by_text("alpha.png").first.click()
    boxes = "[...document.images].map(image => image.getBoundingClientRect()).filter(box => box.height > 250)"
    page.wait_for_function(f"() => {boxes}.length == 2")
    left, right = page.evaluate(boxes)
    assert (left["top"], left["right"] <= right["left"]) == (right["top"], True)
