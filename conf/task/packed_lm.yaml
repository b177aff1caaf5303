description: Predicting the answers in chat data, or plain text, packed into rows
data: [chat, text]
prepare: suite.data.chat.prepare:prepare
batches: suite.tasks.packed_lm:PackedLanguageModel
metric: {name: loss, lower_is_better: true, is_share: false}
extra: text
recipe:
  sequence_length: {check: whole, minimum: 16, maximum: 1048576}
  eval_examples: {check: whole, default: 2000}  # the first so many of the held-out examples
  lora_rank: {check: whole, maximum: 1024, default: 16}
  activation_checkpointing: {check: flag_or_auto, default: auto}
