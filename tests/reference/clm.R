# Writes clm.json: Rscript clm.R, with the packages ordinal, MASS, carData and jsonlite.
library(ordinal)
tight <- clm.control(gradTol = 1e-10, relTol = 1e-10)
wvs <- transform(carData::WVS, n = 1)
cases <- list(
  wine = list(rating ~ temp + contact, transform(wine, n = 1)),
  housing = list(Sat ~ Infl + Type + Cont, transform(MASS::housing, n = Freq)),
  wvs = list(poverty ~ religion + degree + country + age + gender, wvs)
)
describe <- function(fit) {
  se <- sqrt(diag(vcov(fit)))
  list(loglik = fit$logLik, coef = as.list(fit$beta), thresholds = unname(fit$alpha),
       se = unname(c(se[names(fit$beta)], se[names(fit$alpha)])), aic = AIC(fit), bic = BIC(fit),
       p = unname(coef(summary(fit))[names(fit$beta), 4]))
}
out <- list(versions = list(R = as.character(getRversion()),
                            ordinal = as.character(packageVersion("ordinal"))))
for (name in names(cases)) for (link in c("logit", "probit", "cloglog", "loglog")) {
  rows <- cases[[name]][[2]]
  out[[name]][[link]] <- describe(
    clm(cases[[name]][[1]], data = rows, weights = n, link = link, control = tight))
}

full <- clm(cases$wvs[[1]], data = wvs, control = tight)
man <- data.frame(religion = "yes", degree = "no", country = "USA", age = c(18, 50, 90),
                  gender = "male")
out$wvs_man <- lapply(predict(full, man, se.fit = TRUE, interval = TRUE), unname)
out$wvs_usa_odds <- unname(exp(c(coef(full)["countryUSA"],
                                 confint(full, type = "Wald")["countryUSA", ])))
test <- anova(update(full, . ~ . - country), full)
out$wvs_drop_country <- list(statistic = test$LR.stat[2], df = test$df[2], p = test$Pr[2])
out$wvs_interaction <- describe(
  clm(poverty ~ country * gender + log(age), data = wvs, control = tight))

# Average effects of age and of a degree, with the delta method by central differences.
mean_p <- function(par, rows) {
  z <- drop(model.matrix(cases$wvs[[1]], rows)[, -1] %*% par[-(1:2)])
  diff(c(0, mean(plogis(par[1] - z)), mean(plogis(par[2] - z)), 1))
}
with_degree <- function(value) transform(wvs, degree = factor(value, c("no", "yes")))
effects <- list(
  age = function(par) (mean_p(par, transform(wvs, age = age + 0.01)) -
                       mean_p(par, transform(wvs, age = age - 0.01))) / 0.02,
  degree = function(par) mean_p(par, with_degree("yes")) - mean_p(par, with_degree("no"))
)
out$wvs_effects <- lapply(effects, function(effect) {
  par <- coef(full)
  J <- sapply(seq_along(par), function(i) {
    h <- 1e-5 * (seq_along(par) == i)
    (effect(par + h) - effect(par - h)) / 2e-5
  })
  list(estimate = effect(par), se = sqrt(diag(J %*% vcov(full) %*% t(J))))
})
jsonlite::write_json(out, "clm.json", digits = 13, auto_unbox = TRUE, pretty = TRUE)
