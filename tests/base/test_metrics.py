import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import brier_score_loss, log_loss

from transcal_core.base.binning import bin_edges, bin_index
from transcal_core.base.intervals import wilson_interval
from transcal_core.base.metrics import Outcomes, ece, mce, measure, noise_floor
from transcal_core.base.reliability import bin_outcomes
from transcal_core.base.softmax import softmax

CONFIDENCE = np.array([0.5, 0.5, 0.9, 1.0])
CORRECT = np.array([True, False, False, True])


def test_bins_are_open_below_and_closed_above():
    assert bin_index(np.array([0.25, 0.2500001, 1.0]), bin_edges(CONFIDENCE, 4)).tolist() == [
        0,
        1,
        3,
    ]


def test_ece_and_mce_by_hand():
    assert ece(CONFIDENCE, CORRECT, bins=2) == pytest.approx(0.5 * 0.45)
    assert mce(CONFIDENCE, CORRECT, bins=2) == pytest.approx(0.45)


def test_a_weight_counts_as_repeated_rows():
    counts = np.array([3, 1, 2, 1])
    repeated = ece(CONFIDENCE.repeat(counts), CORRECT.repeat(counts))
    assert ece(CONFIDENCE, CORRECT, weights=counts * 1.0) == pytest.approx(repeated)


def test_equal_mass_keeps_ties_together():
    correct = np.arange(100) < 70
    assert ece(np.full(100, 0.7), correct, scheme="equal-mass") == pytest.approx(0)


def test_equal_mass_bins_are_equal():
    confidence = np.random.default_rng(0).random(150)
    assert set(np.bincount(bin_index(confidence, bin_edges(confidence, 15, "equal-mass")))) == {10}


def test_measures_agree_with_scikit_learn(clean):
    probabilities, labels = softmax(clean.target_logits), clean.target_labels
    found = measure(Outcomes.of(probabilities, labels))
    assert found.nll == pytest.approx(log_loss(labels, probabilities))
    assert found.brier == pytest.approx(brier_score_loss(labels, probabilities))
    assert found.ece == pytest.approx(0.23624, abs=1e-5)
    by_class = [ece(probabilities[:, k], labels == k) for k in range(3)]
    assert found.classwise_ece == pytest.approx(np.mean(by_class))


def test_noise_floor_is_the_ece_of_a_calibrated_model():
    generator = np.random.default_rng(0)
    confidence = generator.uniform(0.4, 1, 400)
    simulated = np.mean([ece(confidence, generator.random(400) < confidence) for _ in range(400)])
    assert noise_floor(confidence) == pytest.approx(simulated, rel=0.06)


def test_wilson_interval_agrees_with_scipy():
    expected = binomtest(7, 20).proportion_ci(0.9, "wilson")
    assert wilson_interval(0.35, 20) == pytest.approx((expected.low, expected.high))


def test_empty_bins_draw_nothing():
    bars, error = bin_outcomes(CONFIDENCE, CORRECT, bin_edges(CONFIDENCE))
    assert bars.bins.tolist() == [7, 13, 14]
    assert bars.rows == pytest.approx([2, 1, 1])
    assert error == pytest.approx(ece(CONFIDENCE, CORRECT))
