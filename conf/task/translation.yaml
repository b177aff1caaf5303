description: Translating sentences
data: [parallel_text]
prepare: suite.data.parallel.corpus:prepare
batches: suite.tasks.translation:Translation
metric: {name: BLEU, is_share: false}
extra: text
recipe:
  batch_tokens:
  label_smoothing:
  vocabulary: {check: whole, minimum: 264, maximum: 1000000}
  max_length: {check: whole, minimum: 2, maximum: 1024}
  shapes: {check: whole, maximum: 32}
