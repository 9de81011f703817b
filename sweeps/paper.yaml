# The paper's experiment at its sizes, with placebos and a search for λ. Its 784 runs need GPUs.
name: paper
tasks: [pos, ner, xnli, pawsx]
conditions:
  - paper
  - placebo: [syntax, morphology, phonology, genealogy]
lambda: {search: [0.01, 10], trials: 8, also: [1.0]}
seeds: 5
data: {train_size: paper}
training: {epochs: 3, batch_size: 32, lr: 5e-5}
english: {epochs: 2, lr: 2e-5}
