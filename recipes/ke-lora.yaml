# kechat train ke-lora data.train=dialogues.jsonl glossary=glossary.csv
# The three objectives on a decoder-only chat model, through a LoRA adapter.
model: HuggingFaceTB/SmolLM2-135M-Instruct
lora: {rank: 16, alpha: 32}
objectives: {definition: 1, hypernym: 1}
notes: none
train_on: assistant
batch_size: 32
epochs: 2
learning_rate: 5e-4
max_source_tokens: 1024
