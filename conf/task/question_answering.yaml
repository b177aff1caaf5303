description: Finding the answer to a question in a passage
data: [questions]
prepare: suite.data.squad.prepare:prepare
batches: suite.tasks.question_answering:QuestionAnswering
metric: {name: F1}
extra: text
recipe:
  sequence_length: {check: whole, minimum: 16, maximum: 512}
  stride: {check: whole}
  question_length: {check: whole}
  answer_length: {check: whole, maximum: 512}
  length_buckets: {check: whole, maximum: 8}  # torch.compile keeps eight shapes
