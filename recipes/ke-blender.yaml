# kechat train ke-blender data.train=wizard:train data.valid=wizard:valid_seen glossary=wizard:train
# KE-Blender on the paper's model, with its speakers, batch size and epochs.
model: facebook/blenderbot_small-90M
objectives: {definition: 1, hypernym: 1}
notes: none
train_on: both
batch_size: 64
epochs: 3
learning_rate: 5e-5
