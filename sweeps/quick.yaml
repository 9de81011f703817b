# Ten languages from Universal Dependencies: about ten minutes on two cores with bf16, and longer without.
name: quick
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions: [baseline, "blind:syntax", "predict:syntax"]
lambda: 1.0
seeds: 3
data: {train_size: 48, eval_size: 30}
training: {epochs: 2, batch_size: 16}
