# kechat train recipe.yaml
# Paths are relative to this file. `kechat preview recipe.yaml` shows what the model will see.
model: facebook/bart-base
output: runs/shop
data: {train: dialogues.jsonl}
glossary: glossary.csv
# The settings of the recipe `default`, with smaller steps and inputs to suit short dialogues.
notes: glossary
objectives: {drills: 0.5}
rename: 0.4
drop_notes: 0.15
train_on: both
user_share: 0.3
dropout: auto
batch_size: 16
epochs: 3
min_steps: 50
learning_rate: 1e-4
max_source_tokens: 128
