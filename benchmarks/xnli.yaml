# The paper's nine conditions, with ten English pairs for each pair from the dev sets, for sweep.py.
tasks: [xnli]
conditions: paper
seeds: 1
data: {train_size: 20, eval_size: 12}
english: {size: 3000, epochs: 1}
training: {epochs: 1, batch_size: 32, lr: 3e-5}
