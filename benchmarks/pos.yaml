# The paper's nine conditions on ten languages, for sweep.py.
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions: paper
seeds: 1
data: {train_size: 160, eval_size: 100}
training: {epochs: 2, batch_size: 16}
