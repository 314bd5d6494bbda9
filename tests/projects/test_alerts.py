"""Alerts, settings, model versions, and what earlier labels teach."""

import numpy as np
import pandas as pd
import pytest

from tests.projects.logs import answers, blind, right, scored
from transcal_core import InputError, Project


def flipped(rows, share):
    """Change the right answer of some rows, which no score shows."""
    change = np.random.default_rng(len(rows)).random(len(rows)) < share
    return rows.assign(y_true=np.where(change, 1 - rows.y_true, rows.y_true))


def test_small_batches_like_the_reference_seldom_alert():
    project = Project.create(None, scored(0, 600))
    assert sum(project.add(scored(n, 30))[0].alert for n in range(1, 41)) <= 2


def test_two_classes_watch_recall_precision_and_roc_auc(project):
    watched = [each.metric for each in project.settings.watches]
    assert watched == ["accuracy", "recall", "precision", "roc_auc"]
    rows = scored(1, 2000).query("y_pred_proba < 0.6")
    fallen = project.add(blind(rows))[0].batch.latest.fallen
    assert "recall" in fallen
    assert "accuracy" not in fallen


@pytest.mark.parametrize(
    ("watch", "alert"),
    [
        ("positive_rate", True),
        ("positive_rate:0.05:down", False),
        ("positive_rate:0.6", False),
        ("ece_before", False),
    ],
)
def test_each_metric_has_its_tolerance_and_direction(watch, alert):
    project = Project.create(None, scored(0, 600), metric=watch)
    batch = project.add(scored(1, 300).query("y_pred_proba > 0.2"))[0].batch
    assert bool(batch.latest.fallen) == alert


def test_a_model_that_flags_nothing_has_lost_its_precision():
    project = Project.create(None, scored(0, 600), metric="precision")
    quiet = scored(1).query("y_pred_proba < 0.5")
    assert not project.add(quiet[:2])[0].alert
    assert project.add(quiet[2:])[0].batch.latest.fallen == ("precision",)


def test_labels_of_one_class_do_not_clear_an_alert_on_roc_auc():
    project = Project.create(None, scored(0, 600), metric="roc_auc")
    project.add(blind(rows := scored(1, signal=0.7)))
    project.add_labels(answers(rows.assign(y_true=0)))
    assert project.latest.latest.fallen == ("roc_auc",)


def test_earlier_scores_under_new_ids_are_kept_and_alert(project):
    project.add(blind(scored(1)), by="date")
    (added,) = project.add(blind(scored(2)).assign(y_pred_proba=scored(1).y_pred_proba), by="date")
    assert (added.joined, added.batch.latest.alerts) == (200, ("stuck",))


def test_a_job_that_brought_late_rows_can_be_run_again(project, tmp_path):
    log = blind(pd.concat([scored(1), scored(2)]))
    log[20:].to_csv(tmp_path / "monday.csv", index=False)
    log.to_csv(tmp_path / "tuesday.csv", index=False)
    for night in ("monday", "tuesday", "tuesday"):
        project.add(tmp_path / f"{night}.csv", by="date")
    assert not project.check().alert


def test_other_tolerances_judge_the_history_again_and_keep_the_estimates(project):
    project.set(metric="accuracy")
    project.add(blind(scored(1, 600, signal=1.8)))
    before = project.latest
    Project.open(project.folder).set(tolerance=0.3)
    assert (before.alert, project.latest.alert) == (True, False)
    assert project.latest.metrics == before.metrics


def test_another_threshold_and_features_give_what_a_new_project_would(project, tmp_path):
    scored(1, signal=1.5).to_csv(rows := tmp_path / "a.csv", index=False)
    project.add(rows)
    project.set(decision_threshold=0.3, features="age,site")
    fresh = Project.create(None, scored(0, 600), decision_threshold=0.3, features="age,site")
    fresh.add(rows, name="a")
    for each in (project, fresh):
        each.add(blind(scored(2)), name="b")
    assert [b.latest for b in project.batches] == [b.latest for b in fresh.batches]
    assert project.settings.source_metrics == fresh.settings.source_metrics
    project.remove("a")
    project.set(features="")
    project.restore("a")
    project.add(blind(scored(3)))
    assert all(project.data(each).target_features is None for each in project.batches)


def test_each_batch_is_judged_against_its_own_version(project):
    week = scored(1, 600, signal=1.0)
    project.add(blind(week[:300]), by="date")
    project.retrain(scored(9, 600, signal=1.0))
    project.add(blind(week), by="date")
    project.add_labels(answers(week))
    found = [(b.name, b.model, b.labelled, b.alert) for b in project.batches]
    assert found == [("2025-01-13", "v1", 300, True), ("2025-01-13 (v2)", "v2", 300, False)]
    assert not project.check().alert
    with pytest.raises(InputError, match="--model v1"):
        project.add(week[:5].assign(y_pred_proba=0.5), overwrite=True)
    assert project.add(blind(scored(2, signal=1.0)), model="v1")[0].alert


def test_earlier_labels_correct_the_estimate_and_later_ones_do_not(project):
    weeks = [flipped(scored(n, 1000), 0.2) for n in range(1, 6)]
    for rows in weeks[1:4]:
        project.add(rows, by="date")
    batch, truth = project.add(blind(weeks[4]), by="date")[0].batch, right(weeks[4]).mean()
    now, alone = batch.metrics["accuracy"], batch.uncorrected["accuracy"]
    assert abs(now.value - truth) < abs(alone.value - truth) / 2
    assert now.interval[0] < truth < now.interval[1]
    assert (now.basis, batch.alert) == ("estimated", True)
    project.add_labels(answers(weeks[4][:3]))
    assert project.latest.metrics["accuracy"].value == pytest.approx(now.value, abs=0.005)
    assert project.latest.alert
    assert not project.add(blind(weeks[0]), by="date")[0].batch.uncorrected


@pytest.mark.parametrize(
    ("shares", "method"), [([0.3], "auto"), ([0.3, 0.3], "refit"), ([0.3, 0.3, 0], "auto")]
)
def test_a_refit_is_advised_only_if_it_would_have_helped_since(project, shares, method):
    assert project.refit() is None
    for number, share in enumerate(shares, 1):
        project.add(flipped(scored(number, 500), share))
    assert project.calibrator().method == method
    assert project.refit().advised == (method == "refit")
    assert project.calibrator(refit=True).labels_used_ == 500
