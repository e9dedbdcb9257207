# Rscript small_samples.R FOLDER > small_samples.json, after `python tables.py FOLDER`.
# With two levels, proportional odds is logistic regression, for which clubSandwich has CR2 and HTZ.
suppressMessages({library(clubSandwich); library(jsonlite)})
soup <- read.csv(file.path(commandArgs(TRUE)[1], "soup.csv"))
soup <- transform(soup, sure = y == 6, PRODID = factor(PRODID))
by <- function(rows, cluster) {
  m <- glm(sure ~ GENDER + PRODID, binomial, rows, control = list(epsilon = 1e-14))
  V <- vcovCR(m, cluster = cluster, type = "CR2")
  each <- coef_test(m, V)[-1, ]
  joint <- Wald_test(m, constrain_zero("PRODID", reg_ex = TRUE), V, test = "HTZ")
  list(std_error = each$SE, df = each$df_Satt, p_value = each$p_Satt, joint_df = joint$df_denom, joint_p = joint$p_val)
}
few <- soup[soup$RESP <= 20, ]
some <- soup[soup$RESP <= 6, ]
unequal <- soup[soup$RESP <= 120, ]
R <- list(few = by(few, few$RESP), rows = by(some, seq_len(nrow(some))), unequal = by(unequal, floor(unequal$RESP^0.6)))
cat(toJSON(R, digits = 10, auto_unbox = TRUE, pretty = TRUE), "\n")
