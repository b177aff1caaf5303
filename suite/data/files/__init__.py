"""A data set's files: downloading them, and reading them from folders and archives."""
