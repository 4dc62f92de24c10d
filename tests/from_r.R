# Runs after the code of docs/r.md, and checks what that left behind.

as_rows <- function(corpus) reticulate::iterate(corpus, simplify = FALSE)

stopifnot(
  is.data.frame(words), identical(rownames(words), rownames(vectors)), ncol(vectors) > 1,
  words["the", "frequency"] > 10000,
  is.data.frame(clusters), sum(clusters$n_words) == nrow(pairs)
)

# Every column is one of R's own vectors.
table <- change$table()
stopifnot(
  all(sapply(table, is.atomic)), all(sapply(rates, is.atomic)),
  table$q_value[table$word == "union"] < 0.05, rates$q_value[rates$word == "america"] < 0.05
)

# The tokens and the counts are quanteda's.
stopifnot(identical(as_rows(tokenised), unname(as.list(toks))))
ours <- bnglove$count(tokenised, window = 5, vocabulary = colnames(pairs))
stopifnot(sum(pairs) > 0, ours$matrix$toarray() == counts$matrix$toarray())
padded <- tokens_remove(tokens(c(a = "x the y", b = "z", c = "the")), "the", padding = TRUE)
stopifnot(identical(as_rows(bnglove$Corpus(as.list(padded))), list(c("x", "y"), "z", list())))

# A data frame keeps its factors, its dates and its missing numbers and labels.
frame <- data.frame(
  text = c("Cats and dogs are pets, as most of us know", NA, "Banks lend money to those who have it"),
  party = factor(c("left", NA, "right")),
  year = c(1990L, NA, 1991L),
  id = 1:3,
  day = as.Date("2020-01-01") + 0:2
)
given <- bnglove$read_texts(frame$text, metadata = frame)$metadata
stopifnot(
  given$party == c("left", "", "right"), is.na(given$year) == c(FALSE, TRUE, FALSE),
  as.Date(given$day) == frame$day
)

# A file keeps the other missing values too.
frame$day[2] <- NA
frame$spoke <- c(TRUE, NA, FALSE)
write.csv(frame, "frame.csv", row.names = FALSE)
read <- bnglove$read_corpus("frame.csv")
columns <- reticulate::py_get_attr(read, "metadata")
stopifnot(
  length(as_rows(read)[[2]]) == 0,
  reticulate::import("numpy")$isnat(columns["day"]) == c(FALSE, TRUE, FALSE),
  !read$metadata$spoke[2] %in% read$metadata$spoke[-2]
)

cat("All checks hold.\n")
