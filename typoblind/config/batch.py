"""What `data` hands to `model`. Shapes are named as in `typoblind.model`."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Linear layers see one flat stream of pieces; attention sees it folded into a few rows."""

    pieces_P: Tensor
    positions_P: Tensor
    segments_P: Tensor
    slots_P: Tensor
    """Where each piece stands in the flattened rows."""
    sources_RS: Tensor
    """The piece in each slot. Empty slots repeat piece 0, and nothing reads their output."""
    owners_RS: Tensor
    """The window in each slot, or -1."""
    firsts_W: Tensor
    languages_W: Tensor
    reads_T: Tensor
    windows_T: Tensor
    labels_T: Tensor
    words_N: Tensor
    """The pieces that a window's mean vector averages: each word's first, or all of a pair's but `[CLS]`."""
    windows_N: Tensor
