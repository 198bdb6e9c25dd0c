import numpy as np
import pytest

from nerlift.nn.calibration import TYPICAL, calibrated, calibration_error, fit_calibration


def test_a_planted_overconfidence_is_undone():
    random = np.random.default_rng(0)
    odds = random.normal(3, 4, 20_000)
    scores, is_right = 1 / (1 + np.exp(-odds)), random.random(len(odds)) < 1 / (1 + np.exp(1 - 0.4 * odds))
    fitted = fit_calibration([*zip(scores, is_right, strict=True)])
    assert fitted == pytest.approx((0.4, -1), abs=0.05)
    assert (
        calibration_error([*zip(calibrated(scores, fitted), is_right, strict=True)])
        < 0.015
        < 0.2
        < calibration_error([*zip(scores, is_right, strict=True)])
    )


def test_little_evidence_moves_little_and_keeps_the_order():
    assert fit_calibration([]) == pytest.approx(TYPICAL)
    assert fit_calibration([*zip([0.9, 1.0], [True, True], strict=True)]) == pytest.approx(TYPICAL, abs=0.1)
    assert fit_calibration([*zip([0.01, 0.99] * 500, [True, False] * 500, strict=True)])[0] > 0


def test_the_error_is_the_weighted_gap_within_bins():
    assert calibration_error(
        [*zip([0.95, 1.0, 0.25, 0.25], [True, False, True, False], strict=True)]
    ) == pytest.approx((0.95 + 0.5) / 4)
