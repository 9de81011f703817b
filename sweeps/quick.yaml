# Ten languages from Universal Dependencies: about 20 minutes on two cores with bf16.
name: quick
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions: [baseline, "blind:syntax", "predict:syntax"]
lambda: 1.0
seeds: 3
data: {train_size: 160, eval_size: 100}
training: {epochs: 2, batch_size: 16}
