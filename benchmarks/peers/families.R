# Times one of R's fits for families.py: Rscript families.R CALL DATA.csv
# It prints the best time in seconds, and the fit's first slope, with ordbench's sign.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2])
X <- as.matrix(data[names(data) != "y"])
rank <- data$y
data$y <- ordered(rank)
all <- reformulate(colnames(X), "y")
rest <- reformulate(colnames(X)[-ncol(X)], "y")
last <- reformulate(colnames(X)[ncol(X)])

fit <- switch(arguments[1],
  partial = function() ordinal::clm(rest, nominal = last, data = data)$beta[1],
  scale = function() ordinal::clm(all, scale = last, data = data)$beta[1],
  continuation = function() {
    -VGAM::coefvlm(VGAM::vglm(all, VGAM::sratio(parallel = TRUE), data))["x0"]
  },
  adjacent = function() VGAM::coefvlm(VGAM::vglm(all, VGAM::acat(parallel = TRUE), data))["x0"],
  firth = function() brglm2::brglmFit(cbind(1, X), rank, family = binomial())$coefficients[2],
  lasso = function() {
    alphas <- scan(arguments[3], quiet = TRUE)
    path <- glmnet::glmnet(X, rank, "binomial", lambda = alphas / nrow(X), standardize = FALSE)
    path$beta[1, length(alphas)]
  }
)

if (arguments[1] %in% c("continuation", "adjacent")) suppressMessages(library(VGAM))
slope <- fit() # loads the packages
times <- c()
while (length(times) < 2 || (sum(times) < 0.4 && length(times) < 20)) {
  start <- Sys.time()
  fit()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), format(slope, digits = 15))
