"""Stored sweeps must open in every later release. The folders beside this file are never written again."""

import shutil
from pathlib import Path

import pytest

import typoblind
from typoblind.analysis.report import write_report
from typoblind.results.record import Record


def test_format_1_opens_whole(tmp_path):
    """A tiny random encoder on the sample: two conditions, two seeds and a search."""
    record = Record(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "stored"))
    results = typoblind.load(record.folder)
    assert results.tests[["lambda", "difference", "p"]].iloc[0].tolist() == pytest.approx([0.169, -12.877218, 0.248622])
    assert (len(results.scores), len(results.leakage), len(results.searches)) == (32, 40, 3)
    assert results.mean_alpha("pos").loc["en", "fi"] == pytest.approx(0.0553714)
    run = results.scores["run"][0]
    assert (len(results.curves(run)), record.arrays(run)["dev/en/first"].shape) == (60, (4, 32))
    assert len(record.points(results.searches["search"][0])) == 2
    write_report([record], record.report)
    assert "blind:syntax λ=0.169" in (record.report / "index.html").read_text()
