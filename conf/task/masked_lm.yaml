description: Filling in hidden words
data: [text]
prepare: suite.data.masked_text:prepare
batches: suite.tasks.masked_lm:MaskedLanguage
metric: {name: masked-LM accuracy}
extra: text
recipe:
  sequence_length: {check: whole, minimum: 8, maximum: 512}
  mask_share: {check: positive, maximum: 1}
