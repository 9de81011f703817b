import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from support import CPU, DEVICES, NO_RECORD, plan_for, train_here

from typoblind.data.examples import starts_of
from typoblind.training.erasure import refit
from typoblind.training.evaluate import predict
from typoblind.training.hardware import Hardware
from typoblind.training.run import build_network


@pytest.mark.parametrize("device", DEVICES)
def test_erasure_leaves_no_linear_trace_of_the_feature_and_keeps_the_language(bert, device):
    hardware, plan = Hardware(torch.device(device), bf16=False), plan_for(bert, conditions="erase:object_verb")
    (run,), examples = plan.runs.values(), plan.corpus.sample(None, 0)
    network = build_network(run, plan.corpus, examples, hardware, NO_RECORD).train()
    languages = examples.languages[starts_of(examples.windows)]
    values = np.array(run.group.values)[languages, 0]

    def gap(vectors):
        return np.linalg.norm(vectors[values == 0].mean(0) - vectors[values == 1].mean(0), axis=-1)

    before = predict(network, examples, hardware).vectors.astype(float)
    refit(network, plan.corpus, 100, 0, hardware)
    after = predict(network, examples, hardware).vectors.astype(float)
    assert (gap(after) < 0.02 * gap(before)).all()
    assert LogisticRegression(C=100, max_iter=2000).fit(before[:, 1], values).score(before[:, 1], values) > 0.9
    assert LogisticRegression(C=100, max_iter=2000).fit(after[:, 1], languages).score(after[:, 1], languages) > 0.7


def test_an_erasing_run_has_no_lambda_and_differs_from_the_baseline(bert, tmp_path):
    plan = plan_for(bert, conditions=["baseline", "erase:object_verb"], **{"lambda": [1, 2]})
    record = train_here(plan, tmp_path, CPU)
    assert [entry.strength for entry in plan.entries] == [None, None]
    baseline, erased = (record.curves(run) for run in plan.runs)
    assert erased.keys() == {"loss"}
    assert erased != baseline
