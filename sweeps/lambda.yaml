# Finds λ for blinding and for predicting word order, then trains both choices and λ = 1 on fresh seeds.
name: lambda
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions: [baseline, "blind:syntax", "placebo:syntax", "predict:syntax"]
lambda: {search: [0.01, 10], trials: 6, also: [1.0]}
seeds: 5
data: {train_size: 160, eval_size: 100}
training: {epochs: 2, batch_size: 16}
