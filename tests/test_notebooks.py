import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT, SEARCHING, plan_for, train_here

from typoblind.analysis.leakage import probe_record


@pytest.fixture(scope="module")
def checkout(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    (folder / "notebooks").mkdir()
    (folder / "docs").symlink_to(ROOT / "docs")
    for name, changes in {"demo": {"seeds": 2}, "lambda": SEARCHING}.items():
        probe_record(train_here(plan_for(bert, **changes), folder / "results" / name))
    return folder


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(checkout, path):
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, timeout=120).execute(cwd=checkout / "notebooks")
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.outputs for cell in cells)
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.outputs)
