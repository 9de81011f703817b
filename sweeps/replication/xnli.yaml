# Word order in all 15 languages, after an English stage for each seed.
name: xnli
tasks: [xnli]
conditions: [baseline, "blind:syntax", "predict:syntax"]
lambda: 1.0
seeds: 3
data: {train_size: 60, eval_size: 150}
english: {size: 6000, epochs: 1}
training: {epochs: 1, batch_size: 32, lr: 3e-5}
