# Fits grf and dbarts for r_session.py, at their usual settings and on one thread, for as long as requests arrive.
#
# A request is one line, with tabs: METHOD FILE COLUMNS HORIZON. FILE holds doubles row by row: outcome, arm, event,
# cluster and weight (NaN where not used), then the covariates. It is overwritten with the effects, lower bounds and
# upper bounds, each (rows, arms - 1) by column. The reply is one line: processor seconds, then the average
# effects and their standard errors.

given <- function(values) if (!anyNA(values)) values

from_forest <- function(forest) {
  result <- predict(forest, estimate.variance = TRUE, num.threads = 1)
  effect <- c(result$predictions)
  half <- qnorm(0.975) * sqrt(c(result$variance.estimates))
  average <- function() {
    ate <- suppressWarnings(grf::average_treatment_effect(forest))
    c(ate[["estimate"]], ate[["std.err"]])
  }
  list(values = c(effect, effect - half, effect + half), average = average)
}

grf <- function(d, horizon) {
  shared <- list(X = d$x, Y = d$y, clusters = d$cluster, sample.weights = d$weight, num.threads = 1, seed = 1)
  forest <- if (!is.null(d$event)) {
    do.call(grf::causal_survival_forest, c(shared, list(W = d$t, D = d$event, horizon = horizon)))
  } else if (max(d$t) > 1) {
    do.call(grf::multi_arm_causal_forest, c(shared, list(W = factor(d$t))))
  } else {
    do.call(grf::causal_forest, c(shared, list(W = d$t)))
  }
  from_forest(forest)
}

# One sum of 200 trees, with the arm and a probit BART's score as further columns.
bart <- function(d, horizon) {
  sample_trees <- function(x, y, ...) {
    dbarts::bart(x, y, ..., ntree = 200, nchain = 2, nskip = 500, ndpost = 500, nthread = 1, verbose = FALSE, seed = 1)
  }
  score <- colMeans(pnorm(sample_trees(d$x, d$t)$yhat.train))
  fit <- sample_trees(cbind(d$x, score, arm = d$t), d$y, x.test = cbind(d$x, score, arm = 1 - d$t), weights = d$weight)
  link <- if (all(d$y %in% 0:1)) pnorm else identity
  draws <- sweep(link(fit$yhat.train) - link(fit$yhat.test), 2, 2 * d$t - 1, "*")
  bounds <- apply(draws, 2, quantile, c(0.025, 0.975))
  list(values = c(colMeans(draws), t(bounds)), average = function() c(mean(draws), sd(rowMeans(draws))))
}

answer <- function(method, path, columns, horizon) {
  rows <- matrix(readBin(path, "double", file.size(path) / 8), ncol = as.integer(columns), byrow = TRUE)
  x <- rows[, -(1:5), drop = FALSE]
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  d <- list(y = rows[, 1], t = rows[, 2], event = given(rows[, 3]), cluster = given(rows[, 4]), weight = given(rows[, 5]), x = x)
  clock <- system.time(fit <- list(grf = grf, bart = bart)[[method]](d, as.numeric(horizon)))
  writeBin(as.double(fit$values), path)
  cat(sprintf("%.17g", c(clock[["user.self"]] + clock[["sys.self"]], fit$average())), "\n")
}

invisible(lapply(c("grf", "dbarts"), loadNamespace))
requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  do.call(answer, as.list(strsplit(line, "\t")[[1]]))
  flush(stdout())
}
