description: Choosing among very many labels, from sparse features
data: [sparse, text]
prepare: suite.data.sparse.prepare:prepare
batches: suite.tasks.extreme_classification:ExtremeClassification
metric: {name: precision@1}
recipe:
  eval_rows: {check: whole, minimum: 0}
  window: {check: whole, minimum: 1, maximum: 32}
