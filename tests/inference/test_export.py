import dataclasses
import json
import shutil
import tracemalloc

import mlflow
import numpy as np
import pandas as pd
import pytest
import torch
from support import CPU, plan_for, settings_for, train_here, typoblind, write_xnli
from transformers import AutoModel

from typoblind import load_model
from typoblind.config.errors import UserError
from typoblind.config.section import SAMPLE
from typoblind.config.tasks import TASKS
from typoblind.data.files import read_file
from typoblind.inference import predictor
from typoblind.sweep.export import choose, export
from typoblind.sweep.schedule import Schedule
from typoblind.training.hardware import has_bf16

LEARNING = {"epochs": 6, "lr": 3e-3, "head_lr": 1e-2}


def exported(encoder, folder, hardware=CPU, **changes):
    """The model is moved, and its encoder deleted."""
    encoder = shutil.copytree(encoder, folder / "encoder")
    planned = plan_for(encoder, **{"conditions": "blind:syntax", "training": LEARNING} | changes)
    record = train_here(planned, folder / "out", hardware)
    (entry,), said = planned.entries, []
    about = export(planned.plan, record, entry, planned.runs[entry.id], folder / "model", said.append)
    assert (bool(said), about.note) == (not changes.get("keep"), "")
    shutil.rmtree(encoder)
    return load_model((folder / "model").rename(folder / "moved")), record.arrays(entry.id)


@pytest.mark.parametrize(
    ("encoder", "changes"),
    [
        ("bert", {"keep": True, "data": {"held_out": "tr"}, "typology": {"zero_shot": "similarity"}}),
        ("xlmr", {"conditions": "erase:object_verb", "model": {"sluice_layers": 2, "alpha": "softmax"}}),
        ("bert", {"model": {"sluice_layers": 0}, "data": {"max_length": 16, "train_size": 3}}),
    ],
)
def test_a_tagger_repeats_its_runs_test_predictions(request, tmp_path, encoder, changes):
    hardware = dataclasses.replace(CPU, bf16=has_bf16(CPU.device))
    model, arrays = exported(request.getfixturevalue(encoder), tmp_path, hardware, **changes)
    for language in ("en", "ja", "tr"):
        model.predict_file(SAMPLE / f"ud/{language}_sample-ud-test.conllu", tmp_path / "tagged.conllu", language)
        tags = [tag for row in read_file(tmp_path / "tagged.conllu", TASKS["pos"]).rows for tag in row.labels]
        assert tags == [model.labels[label] for label in arrays[f"test/{language}/predicted"]]
        assert len(set(tags)) > 1
    assert [*map(len, model.predict([["Ёж", "☃", "\u200b"], [], ["a"]], "wol"))] == [3, 0, 1]
    with pytest.raises(UserError, match="item 1 should be a list of words"):
        model.predict(["a sentence"], "en")


@pytest.mark.parametrize("keep", [True, False])
def test_a_pair_model_repeats_its_runs_test_predictions(bert, tmp_path, keep):
    data = write_xnli(tmp_path / "data")
    model, arrays = exported(
        bert, tmp_path, tasks="xnli", languages=["en", "es", "tr"], data={"dir": str(data)}, keep=keep
    )
    pairs = [row.texts for row in read_file(data / "xnli/test-es.tsv", TASKS["xnli"]).rows]
    assert model.predict(pairs, "es") == [model.labels[label] for label in arrays["test/es/predicted"]]
    assert len(set(arrays["test/es/predicted"])) > 1


def test_transformers_opens_the_encoder_and_unseen_pieces_keep_their_rows(bert, tmp_path):
    exported(bert, tmp_path, keep=True)
    before, after = (AutoModel.from_pretrained(f).embeddings.word_embeddings.weight for f in (bert, tmp_path / "moved"))
    assert 0 < (before == after).all(1).sum() < len(before)
    assert torch.equal(before[4], after[4])  # [MASK]


def test_a_file_is_streamed(bert, tmp_path, monkeypatch):
    model, _ = exported(bert, tmp_path, keep=True, training={"epochs": 1})
    monkeypatch.setattr(predictor, "_CHUNK", 100)
    peaks = []
    for sentences in (500, 500, 5000):
        (tmp_path / "in.txt").write_text("".join(f"a word {n}\n" for n in range(sentences)))
        tracemalloc.start()
        model.predict_file(tmp_path / "in.txt", tmp_path / "out.txt", "en")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (len((tmp_path / "out.txt").read_text().splitlines()), peaks[2] < 1.5 * peaks[1]) == (5000, True)


def test_a_run_must_be_named_clearly(bert, tmp_path):
    planned = plan_for(bert, training={"epochs": 1})
    schedule = Schedule(planned.plan.recipes, train_here(planned, tmp_path))
    assert choose(schedule, {"condition": "baseline", "seed": None}) == planned.entries[0]
    with pytest.raises(
        UserError, match=r"2 finished runs match; choose one of: pos blind:syntax λ=1 seed 0; pos predict"
    ):
        choose(schedule, {"strength": 1})


def test_the_commands_and_mlflow(bert, tmp_path):
    changes = {"conditions": "baseline", "training": LEARNING, "keep": True}
    (sweep := tmp_path / "tiny.yaml").write_text(json.dumps(settings_for(bert, **changes)))
    train_here(plan_for(bert, **changes), tmp_path / "tiny")
    done = typoblind("export", sweep, tmp_path / "model", "--out", tmp_path, "--mlflow")
    assert done.returncode == 0, done.stderr
    assert "| fi |" in (tmp_path / "model/README.md").read_text()
    assert np.shape(pd.read_csv(tmp_path / "model/alpha.csv", index_col=0)) == (4, 4)
    (tmp_path / "in.txt").write_text("The dog sleeps .\n")
    printed = typoblind("predict", tmp_path / "model", tmp_path / "in.txt", "--language", "ENG").stdout
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/mlflow.db")
    try:
        logged = mlflow.pyfunc.load_model(done.stdout.split()[-1])
    finally:
        mlflow.set_tracking_uri(None)
    (tags,) = logged.predict(pd.DataFrame({"language": ["en"], "texts": [["The", "dog", "sleeps", "."]]}))
    assert printed == f"The dog sleeps .\t{' '.join(tags)}\n"
