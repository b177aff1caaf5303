description: Predicting the next token of plain text
data: [text]
prepare: suite.data.text.language_model:prepare
batches: suite.tasks.language_model:CausalLanguageModel
metric: {name: perplexity, lower_is_better: true, is_share: false}
extra: text
recipe:
  sequence_length: {check: whole, minimum: 2, maximum: 131072}
for_user_models:
  dataset: wikitext2
  recipe: {sequence_length: 128}
  options: {tokenizer: {train: bpe, vocabulary: 4096}}
