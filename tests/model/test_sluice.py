import torch
from torch.nn.functional import gelu

from typoblind.model.sluice import Sluice


def test_the_mix_equals_the_papers_equation_as_a_loop():
    torch.manual_seed(0)
    sluice = Sluice(languages=3, inputs=5, width=4)
    with torch.no_grad():
        for parameter in sluice.parameters():
            parameter.normal_()
    x, languages = torch.randn(8, 5), torch.tensor([0, 1, 2, 3, 2, 1, 0, 3])
    weights, biases = sluice.weight.view(3, 4, 5), sluice.bias.view(3, 4)

    expected = torch.zeros(8, 4)
    for word, a in enumerate(languages):
        for b in range(3):
            share = sluice.alpha[a, b] if a < 3 else sluice.alpha[:, b].mean()  # 3 is zero-shot
            expected[word] += share * gelu(weights[b] @ x[word] + biases[b])
    torch.testing.assert_close(sluice(x, languages), expected)


def test_alpha_starts_near_the_identity_over_equal_layers():
    sluice = Sluice(languages=5, inputs=3, width=2)
    torch.testing.assert_close(sluice.alpha, 0.025 + 0.875 * torch.eye(5))
    layers = sluice.weight.view(5, 2, 3)
    assert all(torch.equal(layer, layers[0]) for layer in layers)


def test_a_small_step_of_alpha_shows_under_bf16():
    torch.manual_seed(0)
    sluice, x, languages = Sluice(2, 8, 4), torch.randn(6, 8), torch.zeros(6).long()
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        before = sluice(x, languages)
        sluice.alpha[0, 0] += 1e-4
        assert (sluice(x, languages) != before).all()
