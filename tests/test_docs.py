import importlib
import operator
import re
import runpy

import pytest
from support import ROOT

from typoblind.config.sweepfile import load_sweep

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SWEEPS = [text for page in PAGES for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]


def test_the_reference_matches_the_settings():
    tables = runpy.run_path(ROOT / "docs/settings_tables.py")
    assert tables["page"]() == tables["PAGE"].read_text(), "run python docs/settings_tables.py"


@pytest.mark.parametrize("text", SWEEPS, ids=range(len(SWEEPS)))
def test_sweep_files_in_the_docs_are_valid(tmp_path, text):
    (tmp_path / "doc.yaml").write_text(text)
    assert load_sweep(tmp_path / "doc.yaml")[""].conditions


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_names_that_developers_are_sent_to_exist():
    places = re.findall(r"`([\w.]+)`\s+(?:\(|in )`(\w+/\w+\.py)`", (ROOT / "docs/extending.md").read_text())
    assert len(places) > 10
    for name, path in places:
        assert operator.attrgetter(name)(importlib.import_module(f"typoblind.{path[:-3].replace('/', '.')}"))
