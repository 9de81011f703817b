import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from support import plan_for, train_here

import typoblind
from typoblind.analysis import leakage
from typoblind.analysis.probes import PENALTY, Prober
from typoblind.config.groups import Group

VALUES = np.arange(24) % 2
GROUP = Group.of({"planted": VALUES.tolist()})


def vectors(seed, *, identity, planted):
    random = np.random.default_rng(seed)
    centres = identity * random.normal(size=(24, 48)) + planted * VALUES[:, None] * random.normal(size=48)
    return list(centres[:, None] + random.normal(size=(24, 20, 48)))


def probed(parts, group=GROUP):
    return {(probe.probe, probe.held_out): probe for probe in Prober(parts).probe(group, "cls")}


def test_held_out_languages_show_a_planted_feature():
    found = probed(vectors(0, identity=1, planted=1.5))["linear", "languages"]
    assert (found.accuracy > 95, 35 < found.shuffled < 60, found.p) == (True, True, 0.025)


def test_language_identity_passes_on_held_out_sentences_but_not_on_held_out_languages():
    found = [probed(vectors(seed, identity=1, planted=0)) for seed in range(12)]
    assert min(f[probe, "sentences"].accuracy for f in found for probe in ("linear", "mlp")) > 75
    held = [f["linear", "languages"] for f in found]
    assert abs(np.mean([probe.accuracy - probe.shuffled for probe in held])) < 6
    assert sum(probe.p <= 0.05 for probe in held) <= 2


def test_noise_shows_nothing():
    assert max(probe.accuracy for probe in probed(vectors(0, identity=0, planted=0)).values()) < 60


@pytest.mark.parametrize("held_out", ["sentences", "languages"])
def test_the_linear_probe_is_scikit_learns_ridge_classifier(held_out):
    parts, values = vectors(0, identity=0.2, planted=0.1), np.array([0, 0, 1, 2] * 6)
    x, y = np.concatenate(parts), values.repeat(20)
    x = (x - x.mean(0)) / x.std(0)
    folds = np.tile(np.arange(20) // 5, 24) if held_out == "sentences" else np.arange(24).repeat(20)
    right = [
        RidgeClassifier(PENALTY * len(x)).fit(x[folds != f], y[folds != f]).score(x[folds == f], y[folds == f])
        for f in set(folds)
    ]
    assert probed(parts, Group.of({"f": values.tolist()}))["linear", held_out].accuracy == pytest.approx(
        100 * np.mean(right)
    )


def test_unannotated_languages_are_not_scored():
    group = Group.of({"planted": [*VALUES[:18].tolist(), *[None] * 6]})
    found = probed(vectors(0, identity=0.3, planted=2), group)
    assert all(probe.accuracy > 85 and probe.majority == 50 for probe in found.values())


def test_every_run_is_probed_for_every_group_and_only_once(bert, tmp_path, monkeypatch):
    record = train_here(plan_for(bert, conditions=["baseline", "blind:syntax", "erase:object_verb"]), tmp_path)
    leakage.probe_record(record)
    table = typoblind.load(tmp_path).leakage
    assert table.groupby(["condition", "group"]).size().unstack().to_dict("list") == {
        "language": [4] * 3,  # it has no held-out languages
        "object_verb": [6] * 3,
        "syntax": [6] * 3,
    }
    assert set(table.dropna(subset="adversary")[["condition", "group"]].itertuples(False)) == {
        ("blind:syntax", "syntax")
    }
    monkeypatch.delattr(leakage, "Prober")
    leakage.probe_record(record)
