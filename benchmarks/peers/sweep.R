# Times one of R's calls for sweep.py: Rscript sweep.R CALL FILE ROWS COLUMNS
# FILE holds doubles: X by column, the ranks, and any values of alpha. The script prints "ready",
# the seconds of each call as it ends, and then one figure of the answer, with ordbench's sign.
arguments <- commandArgs(trailingOnly = TRUE)
call <- arguments[1]
n <- as.integer(arguments[3])
p <- as.integer(arguments[4])
values <- readBin(arguments[2], "double", file.size(arguments[2]) / 8)
X <- matrix(values[seq_len(n * p)], n, dimnames = list(NULL, paste0("x", seq_len(p) - 1)))
rank <- values[n * p + seq_len(n)]
alphas <- values[-seq_len(n * (p + 1))]
data <- data.frame(X, y = ordered(rank))
all <- reformulate(colnames(X), "y")
rest <- reformulate(c("1", colnames(X)[-p]), "y")
last <- reformulate(colnames(X)[p])

package <- switch(call,
  continuation = , adjacent = "VGAM", firth = "brglm2", lasso = , cv = "glmnet", gam = "mgcv",
  "ordinal"
)
suppressMessages(library(package, character.only = TRUE))
if (call %in% c("drop1", "nominal_test", "confint", "predict")) {
  fit <- eval(bquote(clm(.(all), data = data))) # these refit it from its call
}

run <- switch(call,
  partial = function() clm(rest, nominal = last, data = data)$beta[1],
  scale = function() clm(all, scale = last, data = data)$beta[1],
  continuation = function() -coefvlm(vglm(all, sratio(parallel = TRUE), data))["x0"],
  adjacent = function() coefvlm(vglm(all, acat(parallel = TRUE), data))["x0"],
  firth = function() brglmFit(cbind(1, X), rank, family = binomial())$coefficients[2],
  lasso = function() {
    path <- glmnet(X, rank, "binomial", lambda = alphas / n, standardize = FALSE, thresh = 1e-14)
    sum(abs(path$beta[, length(alphas)]))
  },
  cv = function() {
    cv.glmnet(X, rank, family = "binomial", alpha = 0.5, nfolds = 5, nlambda = 20)
    NaN
  },
  gam = function() {
    data$y <- rank + 1
    gam(reformulate(sprintf("s(%s)", colnames(X)), "y"), ocat(R = max(rank) + 1), data)
    NaN
  },
  drop1 = function() drop1(fit, test = "Chisq")$LRT[2],
  nominal_test = function() nominal_test(fit)$LRT[2],
  confint = function() confint(fit)[1],
  predict = function() predict(fit, data.frame(X), se.fit = TRUE, interval = TRUE)$se.fit[1]
)

cat("ready\n")
spent <- 0
for (i in 1:10) {
  start <- Sys.time()
  answer <- suppressWarnings(run())
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  spent <- spent + seconds
  cat(seconds, format(if (length(answer)) answer else NaN, digits = 15), "\n")
  flush(stdout())
  if (spent > 0.3 && (i > 1 || spent > 1)) break
}
