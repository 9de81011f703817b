import copy

import pytest
import torch
from support import network_for

from typoblind.config.settings import Training
from typoblind.training.optimiser import Optimiser, rate_factor


def test_steps_equal_plain_adamw_with_each_part_clipped_alone(bert):
    ours, _, _ = network_for(bert)
    theirs = copy.deepcopy(ours)
    settings = Training(lr=1e-2, head_lr=2e-2, alpha_lr=3e-2, typology_lr=4e-2, weight_decay=0.5, warmup=0)
    rates = {"encoder": 1e-2, "sluice": 2e-2, "head": 2e-2, "sluice.alpha": 3e-2, "typology": 4e-2}
    plain = torch.optim.AdamW(
        {
            "params": [p],
            "lr": rates.get(name) or rates[name.split(".")[0]],
            "weight_decay": 0 if p.ndim == 1 or "embeddings" in name or "alpha" in name else 0.5,
        }
        for name, p in theirs.named_parameters()
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(plain, lambda step: 1 - step / 4)
    optimiser = Optimiser(ours, {}, settings, steps=4)
    torch.manual_seed(0)
    for step, sizes in enumerate([(1, 1e-3, 9), (1e-3, 1, 1e-3), (5, 1e-3, 1), (1e-3, 3, 1e-3)]):
        parts = [[theirs.encoder], [theirs.sluices[0], theirs.head], [theirs.typology]]
        parts = [[p for module in part for p in module.parameters()] for part in parts]
        for part, size in zip(parts, sizes, strict=True):
            for p in part:
                p.grad = size * torch.randn_like(p)
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            a.grad = b.grad.clone()
        for part in parts:
            torch.nn.utils.clip_grad_norm_(part, 1.0)
        plain.step()
        schedule.step()
        optimiser.step(step)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_rate_rises_over_the_warm_up_and_then_falls():
    factors = [rate_factor(step, 10, 0.2) for step in range(10)]
    assert factors == pytest.approx([1 / 3, 2 / 3, 1, 7 / 8, 6 / 8, 5 / 8, 4 / 8, 3 / 8, 2 / 8, 1 / 8])
