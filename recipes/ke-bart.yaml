# kechat train ke-bart data.train=dialogues.jsonl glossary=glossary.csv
# KE-Blender on BART: knowledge is a training target, so none is needed later.
model: facebook/bart-base
objectives: {definition: 1, hypernym: 1}
notes: none
train_on: both
batch_size: 32
epochs: 3
learning_rate: 1e-4
