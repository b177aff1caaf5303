id: gsm8k
description: GSM8K (Cobbe and others), school arithmetic problems with worked answers
kind: chat
reader: suite.data.chat.reader:read
path: null
train_samples: 7473  # problems
eval_samples: 1319
downloads:
  - url: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/train.jsonl
    md5: a3a079b998bb13fa3aa9fc479e1e6dd0
  - url: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl
    md5: 6493e22fc90d491ae8da0b88ffcfebae
