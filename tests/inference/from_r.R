# Writes from_r.json. Run it from the project's root; it needs ordinal, VGAM and jsonlite.
suppressMessages({library(ordinal); library(VGAM)})
d <- read.csv("examples/voters.csv")
d$y <- cut(d$tv_news_days, c(-1, 0, 2, 5, 7), ordered_result = TRUE)
d$vote <- factor(d$vote)
d$band <- factor(c("high", "low", "middle")[1 + (d$income_band <= 12) + 2 * (d$income_band %in% 13:19)])
d$decades <- (d$age - 45) / 10
d$w <- 1 + d$respondent %% 3
d$o <- 0.3 * sin(d$respondent)
exact <- clm.control(gradTol = 1e-10, maxIter = 500)

cumulative <- function(link) {
  fit <- clm(y ~ decades + band + vote + offset(o), data = d, weights = w, link = link, control = exact)
  freed <- lapply(c(~decades, ~band, ~vote), function(column) {
    clm(y ~ decades + band + vote + offset(o), nominal = column, data = d, weights = w, link = link)
  })
  predicted <- predict(clm(y ~ decades + band + vote, data = d, weights = w, link = link),
                       newdata = d[1:3, c("decades", "band", "vote")], se.fit = TRUE, interval = TRUE)
  list(lr = drop1(fit, test = "Chisq")$LRT[-1], df = drop1(fit)$Df[-1],
       parallel = sapply(freed, function(each) 2 * (each$logLik - fit$logLik)),
       parallel_df = sapply(freed, function(each) each$edf - fit$edf),
       profile = confint(profile(fit, nsteps = 40)), probability = predicted$fit,
       se = predicted$se.fit, low = predicted$lwr, high = predicted$upr)
}

with_scale <- clm(y ~ decades + band + vote, scale = ~decades, data = d, control = exact)

other <- function(family) {
  fit <- function(formula, parallel) {
    logLik(vglm(formula, family(parallel = parallel), data = d, weights = w, epsilon = 1e-12))
  }
  full <- y ~ decades + band + vote
  terms <- c("decades", "band", "vote")
  base <- fit(full, TRUE)
  list(lr = sapply(terms, function(t) 2 * (base - fit(update(full, paste("~ . -", t)), TRUE))),
       parallel = c(sapply(terms, function(t) 2 * (fit(full, as.formula(paste("FALSE ~", t))) - base)),
                    2 * (fit(full, FALSE) - base)))
}

jsonlite::write_json(list(
  logit = cumulative("logit"), probit = cumulative("probit"), cloglog = cumulative("cloglog"),
  scale = confint(profile(with_scale, nsteps = 40)),
  continuation = other(sratio), adjacent = other(acat)
), "tests/inference/from_r.json", digits = 9)
