"""The one reader of users' CSV, TSV and Markdown tables, and the one writer of CSV."""
