import shutil

import pytest
from support import plan_for

from typoblind.config.conditions import Condition
from typoblind.config.groups import Group
from typoblind.config.runs import METHOD, EncoderFiles, Run
from typoblind.config.section import SAMPLE
from typoblind.config.settings import Model, Training


def test_ids_and_the_defaults_that_they_leave_out_stay_as_released():
    run = Run(
        task="pos",
        condition=Condition("blind", "syntax"),
        strength=1.0,
        seed=0,
        corpus="c",
        train_size=10,
        group=Group(("83A",), ((0,), (1,))),
        encoder=EncoderFiles("any", None, "e"),
        model=Model(),
        training=Training(epochs=2),
    )
    assert (METHOD, run.id) == (1, "5ec94a90db502e2f")
    released = {"width": 128, "dropout": None, "epochs": 3, "batch_size": 32, "lr": 5e-5, "head_lr": 1e-3}
    released |= {"alpha_lr": 1e-3, "typology_lr": 1e-3, "warmup": 0.1, "weight_decay": 0.01, "clip": 1.0}
    assert released.items() <= (dict(Model()) | dict(Training())).items()


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({"name": "other", "resources": {"workers": 2}, "seeds": 3}, [True, True, True]),
        ({"languages": ["tr", "JA", "fin", "en"]}, [True, True, True]),
        ({"training": {"warmup": 0.1}}, [True, True, True]),
        ({"lambda": {"blind": 2}}, [True, False, True]),
        ({"training": {"typology_lr": 0.01}}, [True, False, False]),
        ({"typology": {"groups": {"syntax": ["adposition"]}}}, [True, False, False]),
        ({"adversary": {"head": "mlp"}}, [True, False, False]),
        ({"adversary": {"schedule": "constant"}}, [True, False, True]),
        ({"training": {"epochs": 3}}, [False] * 3),
        ({"model": {"width": 8}}, [False] * 3),
        ({"data": {"train_size": 3}}, [False] * 3),
        ({"data": {"eval_size": 3}}, [False] * 3),
        ({"data": {"max_length": 16}}, [False] * 3),
        ({"languages": ["en", "fi", "ja"]}, [False] * 3),
    ],
)
def test_an_id_holds_what_decides_the_result_and_nothing_else(bert, changes, kept):
    changed = plan_for(bert, **changes).runs
    assert [run in changed for run in plan_for(bert).runs] == kept


def test_ids_follow_the_content_of_data_and_weights_and_not_their_place(bert, tmp_path):
    data, encoder = shutil.copytree(SAMPLE, tmp_path / "data"), shutil.copytree(bert, tmp_path / "encoder")
    seen = set(plan_for(bert).runs)
    assert set(plan_for(encoder, data={"dir": data}).runs) == seen

    train, weights = data / "ud/en_sample-ud-train.conllu", encoder / "model.safetensors"
    train.write_text(train.read_text().replace("NOUN", "VERB", 1))
    assert not seen & set(plan_for(bert, data={"dir": data}).runs)
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    assert not seen & set(plan_for(encoder).runs)
