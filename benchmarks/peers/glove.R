# Prints the seconds of rsparse's GloVe on a file of cells, and writes its vectors over that file.
# Arguments: the file, its cells, the words, threads, epochs, x_max and the learning rate.
suppressMessages({
  library(Matrix)
  library(rsparse)
})
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.numeric(arguments[-1])
lgr::get_logger("rsparse")$set_threshold("warn")

stream <- file(arguments[1], "rb")
rows <- readBin(stream, "integer", numbers[1])
columns <- readBin(stream, "integer", numbers[1])
values <- readBin(stream, "double", numbers[1])
close(stream)
size <- as.integer(rep(numbers[2], 2))
upper <- new("dgTMatrix", i = rows, j = columns, x = values, Dim = size)

set.seed(0)
model <- GloVe$new(rank = 100, x_max = numbers[5], learning_rate = numbers[6])
seconds <- system.time(
  words <- model$fit_transform(upper, n_iter = numbers[4], n_threads = numbers[3])
)[["elapsed"]]

stream <- file(arguments[1], "wb")
writeBin(as.double(c(t(words), model$components, model$bias_i, model$bias_j)), stream)
close(stream)
cat(seconds, "\n")
