"""The encoder, the sluice and the heads.

Tensor names end in their shape: P word pieces in the batch, W windows, T targets (words or pairs),
R packed rows, S slots in a row, D the encoder's width, A attention heads, L languages,
H the sluice's width, F features, V values of a feature, C the task's labels,
N the pieces that mean vectors average, K the rank of a group.
"""
