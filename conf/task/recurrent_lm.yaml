description: Predicting the next word with a recurrent network
data: [text]
prepare: suite.data.text.language_model:prepare
batches: suite.tasks.language_model:RecurrentLanguageModel
metric: {name: perplexity, lower_is_better: true, is_share: false}
extra: text
recipe:
  sequence_length: {check: whole, minimum: 2, maximum: 1024}
  eval_streams: {check: whole, maximum: 4096}
