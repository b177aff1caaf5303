"""One reader per file format; a data set's YAML names its reader."""
