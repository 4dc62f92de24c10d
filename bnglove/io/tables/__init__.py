"""The one reader of tables, for corpora, counts, edges, word lists and evaluation sets.

`table.read_table` turns a file of any format into blocks of cells, as Arrow's text. `named` and
`pairs` find the header and the columns, and `values` reads a column as numbers or dates.
"""
