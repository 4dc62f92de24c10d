"""The one reader of tables, for corpora, counts, edges, word lists and evaluation sets.

`table.read_table` turns a file of any format into blocks of cells, as Arrow's text, and `margins`
takes off its titles, header and totals. `named`, `pairs` and `word_lists` choose the columns, and
`values` reads a column as numbers or dates. docs/tables.md states the rules.
"""
