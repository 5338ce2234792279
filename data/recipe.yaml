# kechat train recipe.yaml
# Paths are relative to this file. `kechat preview recipe.yaml` shows what the model will see.
model: facebook/bart-base
output: runs/shop
data: {train: dialogues.jsonl}
glossary: glossary.csv
objectives: {definition: 0.5, hypernym: 0.5}
notes: glossary
batch_size: 16
epochs: 3
learning_rate: 1e-4
max_source_tokens: 128
