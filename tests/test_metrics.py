import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ordlib import ProportionalOdds, metrics
from tests.helpers import draw

X, y = draw()
WORDS = pd.Series(pd.Categorical.from_codes(y, ["low", "mid", "high", "top"], ordered=True))


@pytest.mark.parametrize("weight", [None, np.arange(200) % 3])
def test_text_labels_score_as_scikit_learn_scores_ranks(weight):
    model = make_pipeline(StandardScaler(), ProportionalOdds()).fit(X, WORDS)
    ranks = ProportionalOdds().fit(X, y)
    predicted, p, given = ranks.predict(X), ranks.predict_proba(X), {"sample_weight": weight}
    expected = {
        "neg_log_loss": -peer.log_loss(y, p, **given),
        "neg_mean_absolute_error": -peer.mean_absolute_error(y, predicted, **given),
        "neg_ranked_probability_score": -sum(
            peer.brier_score_loss(y <= k, p.cumsum(1)[:, k], **given) for k in range(3)
        ),
        "quadratic_kappa": peer.cohen_kappa_score(y, predicted, weights="quadratic", **given),
    }
    for name in metrics.__all__:
        assert_allclose(getattr(metrics, name)(model, X, WORDS, weight), expected[name])


def test_a_grid_search_follows_the_level_order():
    search = GridSearchCV(ProportionalOdds(), {"alpha": [1, 1e4]}, scoring=metrics.neg_log_loss)
    by_words = search.fit(X, WORDS).cv_results_["mean_test_score"]
    assert_allclose(by_words, search.fit(X, y).cv_results_["mean_test_score"])


@pytest.mark.filterwarnings("ignore::ordlib.LevelWarning")
@pytest.mark.parametrize("name", metrics.__all__)
def test_a_level_missing_from_one_fold_keeps_its_rank(name):
    labels = np.append(1.5, y[1:])
    options = {"scoring": getattr(metrics, name), "cv": KFold(2), "error_score": "raise"}
    declared = cross_val_score(ProportionalOdds(classes=[0, 1, 1.5, 2, 3]), X, labels, **options)
    assert_allclose(cross_val_score(ProportionalOdds(), X, labels, **options)[0], declared[0])


def test_another_librarys_model_is_scored_in_the_declared_order():
    by_ranks = metrics.quadratic_kappa(LogisticRegression().fit(X, y), X, y)
    assert_allclose(metrics.quadratic_kappa(LogisticRegression().fit(X, WORDS), X, WORDS), by_ranks)


def test_single_precision_labels_are_the_same_levels():
    model = ProportionalOdds().fit(X, np.float32(y / 10))
    assert model.score(X, y / 10) == ProportionalOdds().fit(X, y).score(X, y)
