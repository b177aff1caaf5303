id: chat
description: Your own conversations, or prompts and answers, as JSONL, JSON or Parquet; needs dataset.path
kind: chat
reader: suite.data.chat.reader:read
path: null
obtain: It is your own conversations, or prompts and answers, in JSONL, JSON or Parquet files.
