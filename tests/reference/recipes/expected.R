# Rscript expected.R FOLDER > expected.json, after tables.py has written FOLDER.
packages <- c("ordinal", "mice", "emmeans", "rms", "survey")
for (name in packages) suppressMessages(library(name, character.only = TRUE))
read <- function(name) {
  read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")), stringsAsFactors = TRUE)
}
versions <- sapply(packages, function(name) format(packageVersion(name)), simplify = FALSE)
out <- list(versions = c(R = format(getRversion()), versions))

imputed <- as.mids(read("imputed"), .imp = "imputation")
fits <- lapply(complete(imputed, "all"), function(rows) {
  clm(ordered(y) ~ age + statusquo + log_income, data = rows, control = list(gradTol = 1e-9))
})
pooled <- subset(summary(pool(as.mira(fits))), !grepl("|", term, fixed = TRUE))
out$pooled <- with(pooled, list(term = term, estimate = estimate, std_error = std.error, df = df,
                                p_value = p.value))

koch <- transform(read("koch"), y = ordered(y), trt = factor(trt), day = factor(day),
                  id = factor(id))
mixed <- clmm(y ~ trt * day + (1 | id), data = koch, nAGQ = 15)
effect <- summary(emmeans::contrast(emmeans(mixed, ~trt), "revpairwise"))
out$averaged <- list(estimate = effect$estimate, error = effect$SE, p_value = effect$p.value)

fit <- orm(mpg ~ weight + year, data = read("cars"), eps = 1e-10)
score <- predict(fit, data.frame(weight = c(2200, 3500), year = c(80, 76)))
quantiles <- function(...) lapply(c(0.1, 0.5, 0.9), function(q) unname(Quantile(fit)(q, score, ...)))
out$continuous <- list(
  discrete = quantiles(method = "discrete"), default = quantiles(), dxy = fit$stats[["Dxy"]],
  at_least = lapply(c(20, 30.25), function(mpg) unname(c(ExProb(fit)(score, y = mpg)))))

rows <- transform(read("households"), importance = ordered(importance))
design <- svydesign(~id, strata = ~province, weights = ~weight, data = rows, nest = TRUE)
fit <- svyolr(importance ~ education + gender + urban, design, control = list(reltol = 1e-15))
out$households <- sapply(c("education", "gender", "urban"), simplify = FALSE, function(term) {
  with(regTermTest(fit, term), list(F = c(Ftest), df = df, residual_df = ddf, p_value = c(p)))
})

fit <- orm(PID ~ selfLR + age + educ, data = read("election"), x = TRUE, y = TRUE, eps = 1e-10)
out$residuals <- list(first = unname(head(residuals(fit, type = "li.shepherd"), 40)),
                      nagelkerke = fit$stats[["R2"]], deviances = unname(fit$deviance))

cat(jsonlite::toJSON(out, digits = I(12), auto_unbox = TRUE, pretty = TRUE), "\n", sep = "")
