# One baseline with the paper's languages and number of sentences.
name: pos-33
tasks: [pos]
conditions: [baseline]
seeds: 1
data: {train_size: paper}
training: {epochs: 2, batch_size: 32}
