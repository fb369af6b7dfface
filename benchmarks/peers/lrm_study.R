# The simulation that studies.py times `ordbench run` against, as one would write it in R.
suppressPackageStartupMessages(library(rms))
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
replicates <- arguments[1]
cores <- arguments[2]
slope <- -sqrt(2)
cutpoints <- 1.3 * qlogis(1:6 / 7)

one <- function(seed) {
  set.seed(seed)
  x <- rnorm(500)
  y <- findInterval(slope * x + rlogis(500), cutpoints)
  fit <- lrm.fit(x, y, compstats = FALSE)
  last <- length(fit$coefficients)
  c(fit$coefficients[last], sqrt(infoMxop(fit$info.matrix, i = last)[1, 1]))
}

found <- do.call(rbind, parallel::mclapply(seq_len(replicates), one, mc.cores = cores))
error <- found[, 1] - slope
cat("bias", mean(error), "coverage", mean(abs(error) < qnorm(0.975) * found[, 2]), "\n")
