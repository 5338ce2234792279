# kechat train plain-bart data.train=dialogues.jsonl
# The paper's first baseline: replies alone, with no knowledge.
model: facebook/bart-base
notes: none
train_on: both
batch_size: 32
epochs: 3
learning_rate: 1e-4
