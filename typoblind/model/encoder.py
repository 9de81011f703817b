"""BERT and XLM-R on a flat stream of word pieces."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from typoblind.config.batch import Batch
from typoblind.config.errors import UserError
from typoblind.model.dropout import dropout
from typoblind.model.files import read_shape
from typoblind.model.products import LaidOut, product

Rates = tuple[float, float]
"""Of dropout, in the layers and in attention."""


@dataclass(frozen=True)
class Pretrained:
    """Weights as `transformers` loads them. Runs copy them and never write to them."""

    model: Any
    first_position: int

    @staticmethod
    def load(folder: Path) -> "Pretrained":
        from transformers import AutoModel, logging

        logging.set_verbosity_error()  # it would list the pretraining heads as unexpected
        logging.disable_progress_bar()
        model, report = AutoModel.from_pretrained(
            folder,
            add_pooling_layer=False,
            dtype=torch.float32,
            local_files_only=True,
            output_loading_info=True,
        )
        if missing := report["missing_keys"]:  # `transformers` would fill them at random and go on
            raise UserError(f"{folder}: the weights lack {min(missing)}; use a whole encoder")
        return Pretrained(model, read_shape(folder).first_position)


class Embeddings(nn.Module):
    """Only the rows of the pieces in `trained` are parameters.

    That is exact: AdamW without decay never moves a row that gets no gradient.
    """

    table: Tensor
    row_of: Tensor

    def __init__(self, pretrained: Pretrained, trained: Tensor) -> None:
        super().__init__()
        source = pretrained.model.embeddings
        table = source.word_embeddings.weight.detach()
        row_of = torch.full((len(table),), -1).index_put((trained,), torch.arange(len(trained)))
        self.register_buffer("table", table, persistent=False)
        self.register_buffer("row_of", row_of)
        self.words = nn.Parameter(table[trained])
        self.positions = nn.Parameter(source.position_embeddings.weight.detach()[pretrained.first_position :].clone())
        self.segments = nn.Parameter(source.token_type_embeddings.weight.detach().clone())
        self.norm: nn.LayerNorm = copy.deepcopy(source.LayerNorm)

    def whole(self) -> Tensor:
        return self.table.index_put(((self.row_of >= 0).nonzero()[:, 0],), self.words)

    def adopt(self, row_of: Tensor, words: Tensor) -> None:
        """Takes over the rows that an earlier stage trained."""
        self.table = self.table.index_put(((row_of >= 0).nonzero()[:, 0],), words)
        self.words = nn.Parameter(self.table[self.row_of >= 0], self.words.requires_grad)

    def forward(self, batch: Batch) -> Tensor:
        rows_P = self.row_of[batch.pieces_P]
        trained_PD = functional.embedding(rows_P.clamp(min=0), self.words)
        words_PD = torch.where(rows_P[:, None] >= 0, trained_PD, self.table[batch.pieces_P])
        positions_PD = functional.embedding(batch.positions_P, self.positions)
        segments_PD = functional.embedding(batch.segments_P, self.segments)
        x_PD: Tensor = self.norm(words_PD + segments_PD + positions_PD)
        return x_PD


_QKV = ("query", "key", "value")
_PARTS = {
    "attended": "attention.output.dense",
    "attended_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
"""Of a layer, with their names in `transformers`."""


class Layer(nn.Module):
    attended: nn.Linear
    attended_norm: nn.LayerNorm
    up: nn.Linear
    down: nn.Linear
    down_norm: nn.LayerNorm

    def __init__(self, source: Any, heads: int) -> None:
        super().__init__()
        self.heads = heads
        parts = [getattr(source.attention.self, name) for name in _QKV]
        self.qkv_weight = nn.Parameter(torch.cat([part.weight.detach() for part in parts]))
        self.qkv_bias = nn.Parameter(torch.cat([part.bias.detach() for part in parts]))
        for ours, theirs in _PARTS.items():
            self.add_module(ours, copy.deepcopy(source.get_submodule(theirs)))

    def write_into(self, target: Any) -> None:
        for name, weight, bias in zip(_QKV, self.qkv_weight.chunk(3), self.qkv_bias.chunk(3), strict=True):
            getattr(target.attention.self, name).load_state_dict({"weight": weight, "bias": bias})
        for ours, theirs in _PARTS.items():
            target.get_submodule(theirs).load_state_dict(self.get_submodule(ours).state_dict())

    def forward(
        self, x_PD: Tensor, sources_RS: Tensor, slots_P: Tensor, mask: Tensor, rates: Rates, laid_out: LaidOut
    ) -> Tensor:
        def times(linear: nn.Linear, x: Tensor, *, gelu: bool = False) -> Tensor:
            return product(x, linear.weight, linear.bias, laid_out, gelu=gelu)

        (rows, slots), (rate, attention_rate) = sources_RS.shape, rates
        qkv = product(x_PD, self.qkv_weight, self.qkv_bias, laid_out)
        qkv = functional.embedding(sources_RS, qkv).view(rows, slots, 3, self.heads, -1)
        query, key, value = (part.transpose(1, 2) for part in qkv.unbind(2))
        context = _attend(query, key, value, mask, attention_rate).transpose(1, 2).reshape(rows * slots, -1)
        context_PD = functional.embedding(slots_P, context)
        x_PD = self.attended_norm(x_PD + dropout(times(self.attended, context_PD), rate))
        output_PD: Tensor = self.down_norm(x_PD + dropout(times(self.down, times(self.up, x_PD, gelu=True)), rate))
        return output_PD


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    mask = mask.to(query.dtype)
    if query.is_cuda:
        return functional.scaled_dot_product_attention(query, key, value, mask, rate)
    # The fused CPU kernel has no dropout and is slower on short rows, and torch's fallback works in fp32.
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    return dropout(scores.add_(mask).softmax(-1), rate) @ value


class Encoder(nn.Module):
    def __init__(self, pretrained: Pretrained, trained: Tensor, rate: float | None) -> None:
        super().__init__()
        config = pretrained.model.config
        self.width: int = config.hidden_size
        self.rate: float = config.hidden_dropout_prob if rate is None else rate
        self.attention_rate: float = config.attention_probs_dropout_prob if rate is None else rate
        self.embeddings = Embeddings(pretrained, trained)
        self.layers = nn.ModuleList(
            Layer(layer, config.num_attention_heads) for layer in pretrained.model.encoder.layer
        )
        self.laid_out: LaidOut = {}
        self._in_training = _through

    def freeze(self, layers: int | None) -> None:
        """The embeddings and the lowest `layers`, or all."""
        for module in (self.embeddings, *self.layers[:layers]):
            module.requires_grad_(False)

    @torch.no_grad()
    def write_into(self, pretrained: Pretrained) -> None:
        """Makes a model of `transformers`, loaded for this alone, the same as this encoder."""
        ours, theirs = self.embeddings, pretrained.model.embeddings
        theirs.word_embeddings.weight.data = ours.whole()
        theirs.position_embeddings.weight[pretrained.first_position :] = ours.positions
        theirs.token_type_embeddings.weight.copy_(ours.segments)
        theirs.LayerNorm.load_state_dict(ours.norm.state_dict())
        for layer, target in zip(self.layers, pretrained.model.encoder.layer, strict=True):
            cast(Layer, layer).write_into(target)

    def compile_layers(self, *, graphs: bool) -> None:
        """For training only. CUDA graphs reuse their outputs' memory, so they cannot serve gradients that add up."""
        self._in_training = torch.compile(_through, fullgraph=True, mode="reduce-overhead" if graphs else None)

    def forward(self, batch: Batch) -> Tensor:
        rates = (self.rate, self.attention_rate) if self.training else (0.0, 0.0)
        x_PD = dropout(self.embeddings(batch), rates[0])
        through = self._in_training if self.training else _through
        return through(self.layers, x_PD, batch.sources_RS, batch.slots_P, batch.owners_RS, rates, self.laid_out)


def _through(
    layers: nn.ModuleList,
    x_PD: Tensor,
    sources_RS: Tensor,
    slots_P: Tensor,
    owners_RS: Tensor,
    rates: Rates,
    laid_out: LaidOut,
) -> Tensor:
    mask = torch.where(owners_RS[:, None, :, None] == owners_RS[:, None, None, :], 0.0, -torch.inf)
    for layer in layers:
        x_PD = layer(x_PD, sources_RS, slots_P, mask, rates, laid_out)
    return x_PD
