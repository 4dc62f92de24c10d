# Times quanteda's fcm() on tokens that are already in memory.
# Usage: Rscript fcm.R TOKENISED_FILE THREADS...   Prints "threads seconds cells" for each.
suppressMessages(library(quanteda))
arguments <- commandArgs(trailingOnly = TRUE)

words <- as.tokens(strsplit(readLines(arguments[1]), " ", fixed = TRUE))
frequent <- featnames(dfm_trim(dfm(words, tolower = FALSE), min_termfreq = 5))
words <- tokens_select(words, frequent, valuetype = "fixed", case_insensitive = FALSE)
invisible(types(words))

for (threads in as.integer(arguments[-1])) {
  quanteda_options(threads = threads)
  seconds <- system.time(counts <- fcm(words, context = "window", window = 5))[["elapsed"]]
  cat(threads, seconds, length(counts@x), "\n")
}
