"""One trainer per framework, with the same file names in each."""
