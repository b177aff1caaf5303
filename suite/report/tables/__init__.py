"""Each table, built once as typed cells. The terminal and the report show the same ones."""
