import pytest
import torch
from support import network_for, plan_for
from torch.nn.functional import cross_entropy

from typoblind.config.groups import Group
from typoblind.data.batches import pack
from typoblind.model.typology import TypologyHeads, gradient_scale


@pytest.fixture
def setting(bert):
    network, examples, _ = network_for(bert)
    batch = pack(examples, torch.device("cpu"))
    return network.eval(), batch, batch.languages_W.bincount()


def gradients(network, loss):
    network.zero_grad()
    loss.backward()
    return {name: p.grad for name, p in network.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("scale", [-2.0, -0.25, 0.5, 1.0, -0.3])
def test_the_encoder_gets_lambda_times_the_plain_gradient_and_the_heads_the_plain_one(setting, scale):
    network, batch, windows = setting
    first = network.encoder(batch)[batch.firsts_W]
    plain = gradients(network, network.typology(first, batch.languages_W, windows)[0])
    scaled = gradients(network, network(batch, len(batch.labels_T), windows, scale).typology)
    assert scaled.keys() == plain.keys() >= {"encoder.embeddings.words", "typology.linear.weight"}
    for name, gradient in scaled.items():
        assert plain[name].any()
        if name.startswith("typology"):
            assert torch.equal(gradient, plain[name])
        elif scale == -0.3:
            torch.testing.assert_close(gradient, scale * plain[name])
        else:  # a power of two scales without rounding
            assert torch.equal(gradient, scale * plain[name])


def test_the_typology_loss_reaches_neither_alpha_nor_the_language_layers(setting):
    network, batch, windows = setting

    def reached(part):
        loss = getattr(network(batch, len(batch.labels_T), windows, -1.0), part)
        return {name.split(".")[0] for name in gradients(network, loss)}

    assert reached("task") == {"encoder", "sluice", "head"}
    assert reached("typology") == {"encoder", "typology"}


def test_the_loss_is_a_mean_over_features_of_their_annotated_cells():
    torch.manual_seed(0)
    values = ((0, 0, -1), (1, -1, -1), (2, 1, -1), (0, 0, 0), (0, 0, 1))
    heads = TypologyHeads(Group(("a", "b", "c"), values), 6)
    x, languages = torch.randn(7, 6), torch.tensor([0, 1, 2, 2, 1, 0, 0])  # none is annotated for c
    logits, gold = heads.linear(x).view(7, 3, 3), torch.tensor(values)[languages]
    a = cross_entropy(logits[:, 0], gold[:, 0])
    b = cross_entropy(logits[:, 1, :2], gold[:, 1], ignore_index=-1)
    torch.testing.assert_close(heads(x, languages, languages.bincount(minlength=5))[0], (a + b) / 2)


def test_a_batch_with_no_annotation_costs_nothing():
    heads = TypologyHeads(Group(("a",), ((-1,), (0,), (1,))), 4)
    loss, _ = heads(torch.ones(2, 4), torch.tensor([0, 0]), torch.tensor([2, 0, 0]))
    loss.backward()
    assert loss == 0
    assert not heads.linear.weight.grad.any()


def test_blinding_ramps_to_minus_lambda_and_predicting_holds_lambda(bert):
    def scales(condition, **changes):
        (run,) = plan_for(bert, conditions=condition, **{"lambda": 2}, **changes).runs.values()
        return [gradient_scale(run, progress) for progress in (0, 0.1, 1)]

    assert scales("blind:syntax") == scales("placebo:syntax") == pytest.approx([0, -0.92423, -1.99982], abs=1e-5)
    assert scales("blind:syntax", adversary={"schedule": "constant"}) == [-2] * 3
    assert scales("predict:syntax") == [2] * 3


def test_the_heads_can_be_an_mlp_on_mean_word_vectors(bert):
    network, examples, _ = network_for(bert, adversary={"reads": "mean", "head": "mlp"})
    batch = pack(examples, torch.device("cpu"))
    words = network.eval().encoder(batch)[batch.reads_T].split(examples.targets.tolist())
    windows = batch.languages_W.bincount()
    expected, _ = network.typology(torch.stack([part.mean(0) for part in words]), batch.languages_W, windows)
    loss = network(batch, len(batch.labels_T), windows, -1.0).typology
    torch.testing.assert_close(loss, expected)
    assert gradients(network, loss)["typology.hidden.0.weight"].any()
