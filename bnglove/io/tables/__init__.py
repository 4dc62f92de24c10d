"""The one reader of tables, for corpora, counts, edges, word lists and evaluation sets.

`table.read_table` turns a file of any format into blocks of cells, as Arrow's text, and `margins`
takes off its titles, header and totals. `named`, `pairs` and `word_lists` choose the columns, and
`values` reads a column as numbers or dates. A file that has two readings is refused, and the
message names the option that settles it.

pyarrow splits the cells. Unlike DuckDB, it takes bytes, so pipes, archives and any encoding are
read as a stream, and it works after a fork. Either library misreads many everyday tables with no
error if it is left to guess, which is why the rules are here.
"""
