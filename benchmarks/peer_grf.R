# Times grf's causal forest, and prints JSON: Rscript peer_grf.R FILE COLUMNS QUERIES
# FILE holds doubles row by row: outcome, treatment, covariates. Its last QUERIES rows are only predicted.
arguments <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("grf", quietly = TRUE)) quit(status = 77)
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
rows <- matrix(values, ncol = as.integer(arguments[2]), byrow = TRUE)
fitted <- seq_len(nrow(rows) - as.integer(arguments[3]))

seconds <- system.time(
  forest <- grf::causal_forest(rows[fitted, -(1:2)], rows[fitted, 1], rows[fitted, 2], num.trees = 200, seed = 1)
)[["elapsed"]]
predicting <- system.time(result <- predict(forest, rows[-fitted, -(1:2)], estimate.variance = TRUE))[["elapsed"]]
cat(sprintf(
  '{"seconds": %f, "predicting": %f, "effect": [%s], "variance": [%s]}\n', seconds, predicting,
  paste(result$predictions, collapse = ","), paste(result$variance.estimates, collapse = ",")
))
