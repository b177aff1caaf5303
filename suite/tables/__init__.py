"""The one reader of users' CSV, TSV, Markdown and Excel tables, and the one writer of CSV."""
