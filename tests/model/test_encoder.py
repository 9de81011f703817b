import dataclasses

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import CPU, DEVICES, network_for
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from typoblind.config.errors import UserError
from typoblind.data.batches import pack
from typoblind.model import encoder as encoder_module
from typoblind.model.dropout import dropout
from typoblind.model.encoder import Encoder, Pretrained
from typoblind.training.hardware import has_bf16


def padded_states(model, examples):
    rows = torch.from_numpy(examples.pieces).split(examples.lengths.tolist())
    ids = pad_sequence(rows, batch_first=True, padding_value=model.config.pad_token_id)
    mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
    seconds = (torch.arange(len(row)) >= len(row) - count for row, count in zip(rows, examples.seconds, strict=True))
    segments = pad_sequence([second.long() for second in seconds], batch_first=True)
    return model(input_ids=ids, attention_mask=mask, token_type_ids=segments).last_hidden_state[mask.bool()]


def gradient_pairs(ours, theirs, trained, first_position):
    embeddings = theirs.embeddings
    yield ours.embeddings.words.grad, embeddings.word_embeddings.weight.grad[trained]
    yield ours.embeddings.positions.grad, embeddings.position_embeddings.weight.grad[first_position:]
    yield ours.embeddings.segments.grad, embeddings.token_type_embeddings.weight.grad
    modules = [(ours.embeddings.norm, embeddings.LayerNorm)]
    for a, b in zip(ours.layers, theirs.encoder.layer, strict=True):
        parts = [b.attention.self.query, b.attention.self.key, b.attention.self.value]
        yield a.qkv_weight.grad, torch.cat([part.weight.grad for part in parts])
        yield a.qkv_bias.grad, torch.cat([part.bias.grad for part in parts])
        modules += [
            (a.attended, b.attention.output.dense),
            (a.attended_norm, b.attention.output.LayerNorm),
            (a.up, b.intermediate.dense),
            (a.down, b.output.dense),
            (a.down_norm, b.output.LayerNorm),
        ]
    for a, b in modules:
        yield a.weight.grad, b.weight.grad
        yield a.bias.grad, b.bias.grad


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "rate"),
    # A rate too small to drop anything still takes the attention path that training takes.
    [("bert", 0.0), ("bert", 1e-9), ("xlmr", 0.0), ("xlmr", 1e-9), ("mbert", 1e-9)],
)
def test_packed_outputs_and_gradients_equal_padded_transformers(request, name, rate, device):
    folder = request.getfixturevalue(name)
    _, examples, _ = network_for(folder, "baseline")
    examples = examples.take(np.arange(0, len(examples), 5))
    if name != "xlmr":  # which has one segment
        examples = dataclasses.replace(examples, seconds=np.arange(len(examples.lengths)) % 4)
    batch = pack(examples, torch.device(device))
    assert len(batch.sources_RS) < len(examples), "some sentences should share a row"

    pretrained, trained = Pretrained.load(folder), torch.from_numpy(np.unique(examples.pieces))
    ours = Encoder(pretrained, trained, rate).to(device).train()
    theirs = AutoModel.from_pretrained(folder, add_pooling_layer=False).eval()
    packed, padded = ours(batch).cpu(), padded_states(theirs, examples)
    torch.testing.assert_close(packed, padded, atol=1e-4, rtol=1e-4)

    direction = torch.randn(padded.shape, generator=torch.Generator().manual_seed(1))
    (packed * direction).sum().backward()
    (padded * direction).sum().backward()
    pairs = list(gradient_pairs(ours, theirs, trained, pretrained.first_position))
    assert len(pairs) == len(list(ours.parameters()))
    for a, b in pairs:
        assert (a.cpu() - b).norm() <= 1e-3 * b.norm()


def test_pieces_unseen_in_training_keep_their_pretrained_rows(bert):
    _, examples, _ = network_for(bert, "baseline")
    few = Encoder(Pretrained.load(bert), torch.tensor([2, 3, 40]), None).eval()
    padded = padded_states(AutoModel.from_pretrained(bert).eval(), examples)
    torch.testing.assert_close(few(pack(examples, torch.device("cpu"))), padded, atol=1e-4, rtol=1e-4)


def test_bf16_stays_close_to_fp32(bert):
    network, examples, _ = network_for(bert, "baseline")
    batch = pack(examples, torch.device("cpu"))
    exact = network.eval().read(batch)[1]
    network.bf16 = True
    assert 0 < (network.read(batch)[1] - exact).norm() < 0.02 * exact.norm()


def test_training_drops_out_wherever_bert_does(bert, monkeypatch):
    network, examples, _ = network_for(bert, "baseline")
    rates = []
    monkeypatch.setattr(encoder_module, "dropout", lambda x, rate: rates.append(rate) or x)
    network.encoder.train()(pack(examples, torch.device("cpu")))
    assert rates == [0.1] * (1 + 3 * len(network.encoder.layers))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_share_and_keeps_the_mean(dtype):
    torch.manual_seed(0)
    x = (1 + torch.rand(1_000_003)).to(dtype).requires_grad_()
    y = dropout(x, 0.1)
    for lane in range(4):  # each quarter of a 64-bit draw
        assert (y[lane::4] == 0).float().mean() == pytest.approx(0.1, abs=0.002)
    assert y.double().mean().item() == pytest.approx(1.5, rel=1e-3)
    y.sum().backward()
    assert torch.equal(x.grad == 0, y == 0)


def test_an_encoder_with_missing_weights_is_refused(bert, tmp_path):
    (tmp_path / "config.json").write_bytes((bert / "config.json").read_bytes())
    weights = load_file(bert / "model.safetensors")
    del weights["encoder.layer.1.output.dense.weight"]
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match=r"lack encoder\.layer\.1\.output\.dense\.weight"):
        Pretrained.load(tmp_path)


@pytest.mark.skipif(not has_bf16(torch.device("cpu")), reason="needs a processor with bf16 instructions")
def test_laid_out_matrices_give_the_same_output_and_follow_the_weights(bert):
    network, examples, _ = network_for(bert, "baseline", dataclasses.replace(CPU, bf16=True))
    batch, outputs = pack(examples, torch.device("cpu")), []
    for _ in range(2):
        with network.train().evaluating():
            assert len(network.encoder.laid_out) == 4 * len(network.encoder.layers)
            outputs.append(network.read(batch)[0])
        assert network.training and not network.encoder.laid_out
        torch.testing.assert_close(outputs[-1], network.eval().read(batch)[0], atol=0.03, rtol=0)
        network.encoder.layers[0].up.weight.data *= -1
    assert (outputs[0] - outputs[1]).abs().max() > 0.3
