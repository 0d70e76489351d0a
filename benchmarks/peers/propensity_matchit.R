# Time MatchIt on the rows that timings/other_estimators.py saved. Prints seconds, then the number of pairs.
#   Rscript propensity_matchit.R score|mahalanobis FILE COLUMNS
# FILE holds doubles row by row: the treatment, then the score or the covariates.
arguments <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("MatchIt", quietly = TRUE)) quit(status = 77)
values <- readBin(arguments[2], "double", file.size(arguments[2]) / 8)
rows <- as.data.frame(matrix(values, ncol = as.integer(arguments[3]), byrow = TRUE))

seconds <- system.time(
  matched <- if (arguments[1] == "score") {
    MatchIt::matchit(V1 ~ V2, data = rows, distance = qlogis(rows$V2), caliper = 0.2, m.order = "largest")
  } else {
    MatchIt::matchit(reformulate(names(rows)[-1], "V1"), data = rows, distance = "mahalanobis", m.order = "data")
  }
)[["elapsed"]]
cat(seconds, sum(!is.na(matched$match.matrix)), "\n")
