"""Conversations for language models: read, put through a chat template, and packed into rows."""
