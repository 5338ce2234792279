# kechat train kg-bart data.train=dialogues.jsonl
# The paper's second baseline: each reply's `knowledge` is part of its input.
model: facebook/bart-base
notes: gold
train_on: both
batch_size: 32
epochs: 3
learning_rate: 1e-4
