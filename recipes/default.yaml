# kechat train default data.train=dialogues.jsonl glossary=glossary.csv
# What measures best: the model learns to use a note on a new name, and to admit when it has none.
model: facebook/bart-base
notes: glossary
objectives: {drills: 0.5}
rename: 0.4
drop_notes: 0.15
train_on: both
user_share: 0.3
dropout: auto
batch_size: 32
epochs: 3
min_steps: 50
learning_rate: 1e-4
