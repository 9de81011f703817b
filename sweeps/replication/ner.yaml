# Word order in all 40 languages, at under three minutes a run on two cores.
name: ner
tasks: [ner]
conditions: [baseline, "blind:syntax", "predict:syntax"]
lambda: 1.0
seeds: 3
data: {train_size: 80, eval_size: 60}
training: {epochs: 1, batch_size: 16}
