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
