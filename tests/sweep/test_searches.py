import math
import shutil

import numpy as np
import pytest
from support import SEARCHING, plan_for, train_here

from typoblind.config.section import MAX_SEED, SAMPLE
from typoblind.results.schema import Contest, Environment, Result, Score
from typoblind.tracking.mirror import Mirror
from typoblind.tracking.store import open_experiment

SEARCH = {"search": [0.01, 10], "trials": 6}


def world(thresholds, *, diverges=math.inf, unopposed=0.2, best=(0.3, 1e-3), log=None):
    """In place of training: an adversary that is fooled from a known λ on, and a dev score with a known peak."""

    def train(run, corpus, record, hardware):
        strength = run.strength or 0
        loss = 1.2 if strength >= thresholds.get(run.condition.group, math.inf) else 0.7 if strength else unopposed
        dev = 90 - math.log((strength or best[0]) / best[0]) ** 2 - math.log(run.training.lr / best[1]) ** 2
        scores = [Score(language="en", split=split, score=dev, n=1, zero_shot=False) for split in ("dev", "test")]
        finished = strength < diverges
        result = Result(
            id=run.id,
            status="finished" if finished else "diverged",
            settings=run.settings(),
            labels=[],
            languages=corpus.trained,
            features=None,
            scores=scores * finished,
            contest=Contest(loss=loss, accuracy=50, entropy=1, majority=60, chance=50) if finished else None,
            alpha=np.eye(4).tolist() * finished,
            environment=Environment(device="", precision="", workers=1, threads=1, versions={}),
            **dict.fromkeys(["started", "training_seconds", "evaluation_seconds", "training_pieces"], 1),
        )
        record.write_run(result, {}, {})
        (log if log is not None else []).append(run)

    return train


def searched(bert, folder, train, search=SEARCH, conditions="blind:syntax", **changes):
    return train_here(
        plan_for(bert, conditions=conditions, **{"lambda": search}, **changes), folder, train=train
    ).manifest()


def strengths(manifest):
    return sorted({(entry.condition, entry.strength) for entry in manifest.entries}, key=str)


def test_fooled_finds_the_threshold_wherever_it_lies(bert, tmp_path):
    for number, threshold in enumerate(np.exp(np.random.default_rng(0).uniform(np.log(0.012), np.log(9), 12))):
        (search,) = searched(bert, tmp_path / str(number), world({"syntax": threshold})).searches
        assert threshold <= search.choice["lambda"] < 1.3 * threshold
        assert [trial.number for trial in search.trials] == list(range(7))


def test_score_finds_the_peak(bert, tmp_path):
    (search,) = searched(bert, tmp_path, world({}, best=(1.2, 1e-3)), conditions="predict:syntax").searches
    assert (search.rule, 0.6 < search.choice["lambda"] < 2.4, search.at_edge) == ("score", True, False)


@pytest.mark.parametrize(
    ("condition", "train"), [("blind", world({"syntax": 0.001})), ("predict", world({}, best=(99, 1e-3)))]
)
def test_a_choice_at_the_edge_is_flagged(bert, tmp_path, condition, train):
    (search,) = searched(bert, tmp_path, train, conditions=f"{condition}:syntax").searches
    assert search.at_edge


def test_a_diverged_run_steers_the_search_below_it(bert, tmp_path):
    (search,) = searched(bert, tmp_path, world({"syntax": 0.05}, diverges=0.2)).searches
    assert [trial.status for trial in search.trials].count("diverged") == 1
    assert 0.05 <= search.choice["lambda"] < 0.065


def test_blindings_share_the_largest_choice_with_their_placebos_and_train_it_on_fresh_seeds(bert, tmp_path):
    conditions, log = ["blind:syntax", "blind:adposition", "placebo:syntax", "blind:language"], []
    search = SEARCH | {"groups": ["syntax", "adposition"], "also": 1}
    train = world({"syntax": 0.05, "adposition": 2}, log=log)
    manifest = searched(bert, tmp_path, train, search, conditions)
    small, large = (found.choice["lambda"] for found in manifest.searches)
    assert small < 1 < large
    assert strengths(manifest) == sorted(((c, value) for c in conditions for value in (1, large)), key=str)
    assert {run.seed for run in log} == {0, MAX_SEED + 1}
    assert {entry.seed for entry in manifest.entries} == {0}

    apart = searched(bert, tmp_path, train, search | {"shared": False, "also": None}, conditions)
    assert [strength for _, strength in strengths(apart)] == [large, large, small, small]


@pytest.mark.parametrize(
    ("train", "trials", "reason"),
    [(world({"adposition": 1}), 7, "no λ tried"), (world({"syntax": 1}, unopposed=0.95), 1, "not clearly below")],
)
def test_where_no_lambda_meets_the_rule_its_conditions_are_skipped(bert, tmp_path, train, trials, reason):
    manifest = searched(bert, tmp_path, train, conditions=["baseline", "blind:syntax", "placebo:syntax"])
    (search,) = manifest.searches
    assert (search.status, len(search.trials), reason in search.reason) == ("unmet", trials, True)
    assert strengths(manifest) == [("baseline", None)]
    assert sum("is skipped" in note for note in manifest.notes) == 2


@pytest.mark.parametrize("condition", ["blind:syntax", "predict:syntax"])
def test_raising_trials_extends_a_search_as_if_it_had_been_longer(bert, tmp_path, condition):
    log = []
    train = world({"syntax": 0.2}, log=log)
    searched(bert, tmp_path / "a", train, SEARCH | {"trials": 3}, condition)
    (extended,) = searched(bert, tmp_path / "a", train, SEARCH, condition).searches
    assert len({run.id for run in log}) == len(log)
    assert [extended] == searched(bert, tmp_path / "b", train, SEARCH, condition).searches


def test_settings_are_searched_on_the_baseline_and_held_for_all(bert, tmp_path):
    log, training = [], {"lr": {"search": [1e-5, 1e-2], "trials": 7}, "epochs": {"search": [1, 4], "trials": 2}}
    manifest = searched(
        bert, tmp_path, world({"syntax": 1}, log=log), conditions=["baseline", "blind:syntax"], training=training
    )
    first, _ = manifest.searches
    assert (first.condition, len(first.trials), 3e-4 < first.choice["lr"] < 3e-3) == ("baseline", 7, True)
    later = [run for run in log if run.condition.group or run.seed == 0]
    assert {(run.training.lr, run.training.epochs) for run in later} == {(first.choice["lr"], first.choice["epochs"])}


def test_test_labels_choose_nothing(bert, tmp_path):
    data = shutil.copytree(SAMPLE, tmp_path / "data")
    changes = SEARCHING | {"data": {"dir": data}}
    first = train_here(plan_for(bert, **changes), tmp_path / "a")
    for path in data.glob("ud/*test*"):
        path.write_text(path.read_text().replace("NOUN", "SYM").replace("PUNCT", "NOUN"))
    second = train_here(plan_for(bert, **changes), tmp_path / "b")
    a, b = ([(s.choice, [(t.point, t.dev) for t in s.trials]) for s in r.manifest().searches] for r in (first, second))
    assert a == b
    assert [search.status for search in first.manifest().searches] == ["chosen"] * 2
    assert len({r.result(r.manifest().entries[0].id).mean("test") for r in (first, second)}) == 2
    assert {s.split for entry in first.manifest().helpers for s in first.result(entry.id).scores} == {"dev"}


def test_a_search_is_in_mlflow_with_its_trials_its_reason_and_its_plot(bert, tmp_path):
    plan = plan_for(bert, conditions="blind:syntax", **{"lambda": SEARCH | {"trials": 2}})
    record = train_here(plan, tmp_path / "tiny", train=world({"syntax": 0.2}))
    Mirror(record).close()
    client, experiment = open_experiment(tmp_path, "tiny")
    (search,), trials = (client.search_runs([experiment], f"params.kind = '{kind}'") for kind in ("search", "trial"))
    assert [trial.data.tags["mlflow.parentRunId"] for trial in trials] == [search.info.run_id] * 3
    assert (search.data.metrics, "at 0.0562 it does not" in search.data.tags["reason"]) == (
        {"chosen/lambda": 0.316},
        True,
    )
    assert {file.path for file in client.list_artifacts(search.info.run_id)} == {"search.png", "trials.csv"}
