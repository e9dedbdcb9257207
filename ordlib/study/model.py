"""A cumulative-link model whose X is a frame of raw columns."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ordlib._common import Array, choose, warn
from ordlib.exceptions import LevelWarning
from ordlib.fitting.linear import MAX_UNPENALISED_COLUMNS, LinearFit
from ordlib.inputs import features
from ordlib.inputs.frames import (
    Observations,
    as_frame,
    as_pandas,
    find_column,
    select,
    without_missing,
)
from ordlib.losses.custom import as_link
from ordlib.models import trouble
from ordlib.models.likelihoods import CumulativeLink
from ordlib.study import options
from ordlib.study.fitting.mixed.search import Intercepts
from ordlib.study.fitting.study import Study
from ordlib.study.fitting.varying import Varying
from ordlib.study.formulas import pitfalls
from ordlib.study.formulas.design import Design
from ordlib.study.formulas.roles import Roles
from ordlib.study.formulas.text import expand_dot, parse, variables
from ordlib.study.groups import group_labels, places_among, random_factors, survey_design
from ordlib.study.result import Result, normal_nodes


class FormulaModel(CumulativeLink):
    """What `fit_formula` returns: a `CumulativeLink` that takes frames of raw columns.

    Its parameters are the arguments of `fit_formula` and of `CumulativeLink`. It remembers the
    names of its columns and never their rows. Wherever ``y`` or weights are left out, it finds them
    in the frame, and where the weights' column is absent the rows count equally.

    Attributes:
        coef_: The weights that all cuts share. ``summary().coefficients`` also has those of
            ``nominal`` and ``scale``.
        outcome_: The name of the outcome's column.
        random_sd_: With random intercepts, their standard deviations, as a Series by factor.
        random_effects_: For each factor, a frame of each group's intercept, as ``estimate``, and
            its ``std_error`` with the other parameters taken as known.
    """

    def __init__(
        self,
        formula: str,
        *,
        link: Any = "logit",
        alpha: float = 0.0,
        weights: str | None = None,
        robust: bool = False,
        cluster: str | None = None,
        strata: str | None = None,
        sampling_weights: str | None = None,
        nominal: str | None = None,
        scale: float | str = 1.0,
        n_nodes: int | None = None,
        classes: Any = None,
        thresholds: Any = None,
        rule: str = "median",
        tol: float = 1e-11,
        max_iter: int = 200,
        verbose: bool = False,
    ) -> None:
        self.formula, self.link, self.alpha, self.rule = formula, link, alpha, rule
        self.weights, self.sampling_weights = weights, sampling_weights
        self.robust, self.cluster, self.strata = robust, cluster, strata
        self.nominal, self.scale, self.n_nodes = nominal, scale, n_nodes
        self.classes, self.thresholds = classes, thresholds
        self.tol, self.max_iter, self.verbose = tol, max_iter, verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to a frame. Unlike `fit_formula`, this refuses missing values."""
        return super().fit(X, y, sample_weight, offset)

    def design_matrix(self, X: Any) -> pd.DataFrame:
        """The numeric columns that the formula makes of X, one for each of ``coef_``."""
        check_is_fitted(self)
        frame, shared = as_frame(X), self._roles_["shared"]
        return pd.DataFrame(shared.build(frame), frame.index, shared.names, copy=False)

    def complete_rows(self, X: Any) -> pd.DataFrame:
        """The rows of X that `fit_formula` would keep, with none of the fit's columns missing."""
        check_is_fitted(self)
        return self._observations(X, None, None).X

    def predict_latent(self, X: Any, offset: Any = None) -> Array:
        """The score of each row, with any offset and the intercepts of any groups that it knows."""
        frame = as_frame(X)
        return self._fixed_scores(self._features(frame), offset) + self._intercepts(frame)[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_spec_" in state:  # format 1
            names = list(state["feature_names_in_"])
            design = Design(state.pop("_spec_"), names, state.pop("_categories_"))
            shared = design.only(term for term in design.terms if term.degree)
            state["formula"] = expand_dot(state["formula"], names)
            outcome = parse(state["formula"]).outcome
            state |= {"_roles_": Roles(shared=shared), "outcome_": outcome, "_groups_": {}}
        super().__setstate__(state)

    # Fitting

    def _fit(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> list[Warning]:
        frame, link = as_frame(X), as_link(self.link)
        formula = options.expanded(self, list(frame))
        outcome, terms, self._groups_ = parse(formula)
        self.outcome_ = find_column(outcome, frame) or outcome
        n_nodes = options.check(self, link, len(self._groups_), sample_weight)
        select(frame, options.named_columns(self, optional=False))
        if sample_weight is None and (own := self.weights or self.sampling_weights):
            sample_weight = find_column(own, frame)
        y, weight = self._find_columns(frame, y, sample_weight)
        warnings = pitfalls.check_operators(formula)
        design, found = self._learn(terms, frame)
        weight = features.frequency_weights(weight, len(frame))
        if weight is not None and self.sampling_weights:  # only ratios matter, so count the rows
            weight = weight * np.count_nonzero(weight) / weight.sum()

        d, n_columns = self._roles_.width("shared"), len(self._column_names())
        if design.shape[1] > n_columns:
            given = features.offsets(offset, len(design))
            offset = design[:, n_columns:].sum(1) + (0 if given is None else given)
        data = self._training(design[:, :n_columns], y, weight, offset)
        warnings += found + data.trouble + options.doubts(self, data.rows, y)
        alpha = features.number("alpha", self.alpha, zero=True)
        study = Study(data.rows, link, self._predictor(), data.stopping, alpha, data.fixed)
        study, labels, doubts = self._grouped(study._replace(n_nodes=n_nodes), frame)
        fit, intercepts = study.fit()

        self._keep(fit, d)
        self._keep_likelihood(fit, data.rows)
        self._other_coef_ = fit.coef[d : study.predictor.n_coefficients]
        self._signatures_ = study.signatures().tolist()
        if study.survey:
            self._n_clusters_ = study.survey.copies.sum(), study.survey.stratum.max() + 1
        if study.groups:
            self._keep_intercepts(fit, study, dict(zip(self._groups_, zip(labels, intercepts))))
        if study.predictor.n_nominal:
            self._nominal_means_ = study.predictor.columns(design.mean(0))[1]
        if fit.dependencies:
            rows = frame if data.rows.index is None else frame.iloc[data.rows.index]
            for part in self._roles_.values():
                warnings += pitfalls.empty_cells(part, select(rows, part.variables))
        self._trouble_ = []
        warnings += trouble.describe_study(fit, self._result(), data.rows)
        return warnings + doubts + trouble.not_convex(link, self.link)

    def _learn(self, terms: list[Any], frame: pd.DataFrame) -> tuple[Array, list[Warning]]:
        nominal, scale = options.extra_terms(self)
        table = select(frame, variables([*terms, *nominal, *scale], frame))
        columns = [find_column(name, frame) for name in table]
        if self.outcome_ in columns:
            raise ValueError(f"The outcome {self.outcome_!r} is also a predictor. Remove it there.")
        self.feature_names_in_, self.n_features_in_ = np.array(columns, dtype=object), len(columns)
        most = np.inf if self.alpha else MAX_UNPENALISED_COLUMNS + len(terms)
        self._roles_, design, doubts = Roles.learn(terms, nominal, scale, table, most)
        return design, doubts

    def _grouped(self, study: Study, frame: pd.DataFrame) -> tuple[Study, list[Any], list[Warning]]:
        """The study with its random factors, and their labels, or with its survey design."""
        given = self._settings
        if options.is_robust(given):
            sampled = bool(given.sampling_weights)
            survey, doubts = survey_design(frame, given.cluster, given.strata, sampled, study.rows)
            return study._replace(survey=survey), [], doubts
        factors = random_factors(frame, self._groups_, study.rows).values()
        return study._replace(groups=[f[0] for f in factors]), [f[1] for f in factors], []

    def _keep_intercepts(
        self, fit: LinearFit, study: Study, found: dict[str, tuple[pd.Index, Intercepts]]
    ) -> None:
        sds = slice(len(self.coef_), len(fit.coef))
        self.random_sd_ = pd.Series(fit.coef[sds], list(found), name="sd")
        self.random_effects_ = {
            name: pd.DataFrame(intercepts._asdict(), labels)
            for name, (labels, intercepts) in found.items()
        }
        point = np.append(self.coef_, fit.thresholds)
        self._n_nodes_, self._checksum_ = study.n_nodes, study.loglik(point)
        if fit.covariance:
            factor, _, flat = fit.covariance
            self._sd_factor_ = factor[sds]
            self._covariance_factor_, self._flat_ = (
                np.delete(factor, sds, 0),
                np.delete(flat, sds, 0),
            )

    # Predicting

    def _features(self, X: Any, *, reset: bool = False) -> Array:
        check_is_fitted(self)
        return self._roles_.build(as_frame(X))

    def _fixed_scores(self, design: Array, offset: Any) -> Array:
        in_formula = design[:, len(self._column_names()) :].sum(1)
        return self._scores(design) + in_formula + self._offset(offset, len(design))

    def _intercepts(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """For each row, the sum of its known intercepts, and the spread of its unknown ones."""
        known, variance = np.zeros((2, len(frame)))
        for name, columns in self._groups_.items():
            effects, place = self.random_effects_[name]["estimate"], np.full(len(frame), -1)
            if all(find_column(column, frame) for column in columns):
                place = places_among(effects.index, group_labels(frame, columns))
            known += np.where(place < 0, 0, effects.to_numpy()[place])
            variance += np.where(place < 0, self.random_sd_[name] ** 2, 0)
        return known, np.sqrt(variance)

    def _predict_proba(self, X: Any, offset: Any = None, *, strict: bool = False) -> Array:
        if self._is_plain():
            return super()._predict_proba(X, offset)
        fit, frame, link = self._result(), as_frame(X), as_link(self._settings.link)
        design = self._features(frame)
        z, (known, spread) = self._fixed_scores(design, offset), self._intercepts(frame)
        z = z + known
        crossed, message = fit.crossing(design)
        if message and strict:
            raise ValueError(message)
        if message:
            warn(LevelWarning(message))
        _, thresholds, sigma = fit.predictor.parts(fit.point, fit.rows(design).X, None)
        shares = link.probabilities(z, thresholds, sigma)
        if (new := spread > 0).any():
            nodes = normal_nodes(spread.max())
            shares[new] = sum(
                mass * link.probabilities(z[new] + t * spread[new], thresholds) for t, mass in nodes
            )
        shares = self._for_all_levels(shares)
        shares[crossed] = np.nan
        return shares

    def _labels(self, X: Any, **given: Any) -> Array:
        if self._is_plain():
            return super()._labels(X, **given)
        shares = self._checked_probabilities(X, strict=True, **given)
        by_rule = {"median": (shares.cumsum(1) < 0.5).sum(1), "mode": shares.argmax(1)}
        return self.classes_[choose("rule", self.rule, by_rule)]

    def _is_plain(self) -> bool:
        check_is_fitted(self)
        return not (self._groups_ or self._roles_.keys() & {"nominal", "scale"})

    # What the fit knows

    def _find_columns(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any]:
        frame, given = as_frame(X), self._settings
        own = given.weights or given.sampling_weights
        if weights is None and own and find_column(own, frame):
            # New rows may carry the column with nothing in it.
            weights = own if select(frame, [own])[own].fillna(0).any() else None
        y, weights = (
            select(frame, [name])[name] if isinstance(name, str) else as_pandas(name)
            for name in (self.outcome_ if y is None else y, weights)
        )
        return (None if y is False else y), weights

    def _observations(self, X: Any, y: Any, weights: Any, *, outcome: bool = True) -> Observations:
        """Those that `fit_formula` would keep. With no `outcome`, only the predictors matter."""
        frame = as_frame(X)
        y, weights = self._find_columns(frame, y if outcome else False, weights)
        needed = self._roles_.variables
        others = options.named_columns(self._settings, optional=False) if outcome else []
        others += [name for names in self._groups_.values() for name in names if outcome]
        needed += [name for name in others if find_column(name, frame)]
        return without_missing(frame, select(frame, needed), y, weights)[0]

    def _column_names(self) -> list[str]:
        return self._roles_.names

    def _predictor(self) -> Varying:
        d, q, m = (self._roles_.width(role) for role in ("shared", "nominal", "scale"))
        given = self._settings.scale
        scale = 1.0 if isinstance(given, str) else features.number("scale", given)
        return Varying(len(self._fitted_levels_) - 1, d, q, m, scale)

    def _result(self) -> Result:
        fit, given = super()._result(), self._settings
        designs, names = self._roles_.values(), self._roles_.variables

        def table(X: Any) -> pd.DataFrame:
            frame = as_frame(X)
            found = {name: find_column(name, frame) for name in names if name not in frame}
            return frame.assign(**{name: frame[column] for name, column in found.items() if column})

        extras = [
            f"{role}: {getattr(given, role)}"
            for role in ("nominal", "scale")
            if role in self._roles_
        ]
        labels = [label for design in designs for label in design.labels()]
        return replace(
            fit,
            title=f"{given.formula} ({'; '.join([f'{as_link(given.link).name} link', *extras])})",
            labels=labels[: len(fit.columns)],
            terms=list(self._roles_.terms()),
            variables=names,
            predictor=self._predictor(),
            point=np.concatenate([self.coef_, getattr(self, "_other_coef_", ()), self._cuts()]),
            notes=list(dict.fromkeys(fit.notes + [trouble.LOCAL] * ("scale" in self._roles_))),
            table=table,
            design=self._features,
            outcome=self.outcome_,
            categories={k: v for design in designs for k, v in design.categories.items()},
            references={k: v for design in designs for k, v in design.references().items()},
            nominal_means=getattr(self, "_nominal_means_", None),
            robust=options.describe_errors(given, *getattr(self, "_n_clusters_", (0, 0))),
            sampled=bool(given.sampling_weights),
            random_sd=dict(getattr(self, "random_sd_", {})),
            sd_factor=getattr(self, "_sd_factor_", None),
            n_nodes=getattr(self, "_n_nodes_", 1),
            checksum=getattr(self, "_checksum_", None),
            signatures=getattr(self, "_signatures_", ()),
            grouping=lambda study, frame: self._grouped(study, frame)[0],
        )
