# For profiles.py: prints the seconds that confint takes on a CSV file, and then its limits.
suppressMessages(library(ordinal))
d <- read.csv(commandArgs(TRUE)[1])
d$y <- ordered(d$y)
fit <- clm(y ~ ., data = d)
seconds <- c()
while (length(seconds) < 3 && sum(seconds) < 1) {
  seconds <- c(seconds, system.time(limits <- confint(fit))[["elapsed"]])
}
cat(min(seconds), format(t(limits), digits = 12))
