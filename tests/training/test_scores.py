import numpy as np
import pytest
from seqeval.metrics import f1_score
from support import plan_for, train_here, write_files

from typoblind.config.tasks import TASKS
from typoblind.training.scores import score


def seqeval_f1(predicted, gold, lengths, labels):
    def sentences(tags):
        return [[labels[tag] for tag in part] for part in np.split(tags, np.cumsum(lengths)[:-1])]

    return 100 * f1_score(sentences(gold), sentences(predicted), zero_division=0)


@pytest.mark.parametrize(
    "labels",
    [TASKS["ner"].labels, ("O", "B", "I"), ("O", *(f"{mark}-{kind}" for mark in "BIES" for kind in ("A", "B-C")))],
)
def test_span_f1_equals_seqevals_on_random_tags(labels):
    random = np.random.default_rng(0)
    for _ in range(300):
        lengths = random.integers(1, 8, random.integers(1, 6))
        gold, noise = random.integers(len(labels), size=(2, lengths.sum()))
        predicted = np.where(random.random(len(gold)) < 0.2, noise, gold)
        arguments = (predicted, gold, lengths, labels)
        assert score("span_f1", *arguments)[0] == pytest.approx(seqeval_f1(*arguments))


def test_a_runs_f1_equals_seqevals_with_spans_across_the_windows_of_an_876_word_sentence(bert, tmp_path):
    short = "a\tB-PER\nb\tI-PER\nd\tO\ne\tB-LOC\n\n"
    long = "a\tB-PER\n" + "b\tI-PER\n" * 200 + "d\tO\ne\tB-LOC\n\u200b\tO\n" * 225 + "\n"
    write_files(tmp_path, {"wikiann/train-en.tsv": short * 31, "wikiann/test-en.tsv": short + long})
    plan = plan_for(
        bert,
        tasks="ner",
        languages="en",
        conditions="baseline",
        data={"dir": tmp_path},
        training={"epochs": 15, "head_lr": 1e-2},
    )
    record = train_here(plan, tmp_path / "out")
    result, arrays = record.result(plan.entries[0].id), record.arrays(plan.entries[0].id)
    (found,), stored = result.scores, [arrays[f"test/en/{name}"] for name in ("predicted", "gold", "lengths")]
    assert (found.n, stored[2].tolist(), found.score > 0) == (228, [4, 876], True)
    assert found.score == pytest.approx(seqeval_f1(*stored, result.labels))
