"""Each row is held once, and nothing but `remove` takes rows or labels away."""

import numpy as np
import pandas as pd
import pytest

from tests.projects.logs import answers, blind, contents, right, scored
from transcal_core import InputError, Project

WEEK, NEXT = scored(1), scored(2)


def counts(project):
    return [(each.rows, each.labelled) for each in project.batches]


def held(project, at=0):
    """Return a batch's labels by id."""
    data = project.data(project.batches[at])
    return dict(zip(data.target_columns["id"], data.target_labels.tolist(), strict=True))


@pytest.mark.parametrize("columns", [[], ["id"]])
def test_nightly_files_of_any_format_fill_a_week(tmp_path, columns):
    project = Project.create(None, scored(0, 600), features="age,site")
    for night, (_, rows) in enumerate(WEEK.drop(columns=columns).groupby("date")):
        path = tmp_path / f"night-{night}.{'csv' if night % 2 else 'parquet'}"
        rows.to_csv(path, index=False) if night % 2 else rows.to_parquet(path, index=False)
        (added,) = project.add(path, by="date")
        assert added.joined == len(rows)
    (again,) = project.add(path, by="date")
    assert (again.new, again.stuck_feed, counts(project)) == (False, None, [(200, 200)])
    assert project.latest.metrics["accuracy"].value == right(WEEK).mean()


@pytest.mark.parametrize("columns", [[], ["id"]])
def test_a_log_that_has_grown_keeps_its_labels(project, columns):
    project.add(NEXT[:150].drop(columns=columns), by="date")
    project.add(blind(pd.concat([WEEK, NEXT])).drop(columns=columns), by="date")
    assert counts(project) == [(200, 0), (200, 150)]
    assert len(list(project.folder.glob("rows/*"))) == 4


def test_held_rows_are_not_added_under_another_name_or_period(project):
    project.add(blind(WEEK), by="date", period="day")
    before = contents(project.folder)
    assert not project.add(blind(WEEK), by="date", period="month")[0].new
    assert contents(project.folder) == before
    (added,) = project.add(blind(pd.concat([WEEK[:50], NEXT, NEXT[:5]])), name="mixed")
    assert (added.joined, sum(project.history.rows)) == (200, 400)


def test_rows_without_ids_are_not_cut_twice(project):
    project.add(rows := WEEK.drop(columns="id"), by="date", period="day")
    with pytest.raises(InputError, match="already holds"):
        project.add(rows, by="date", period="month")


def test_corrected_scores_replace_their_rows_and_keep_the_random_sample(project):
    project.add(blind(WEEK), name="a")
    project.add_labels(answers(WEEK[:60]), random=True)
    before, fixed = held(project), blind(WEEK[50:70]).assign(y_pred_proba=0.25)
    with pytest.raises(InputError, match="--overwrite"):
        project.add(fixed, name="fix")
    assert project.add(fixed, name="fix", overwrite=True)[0].corrected == 20
    assert (held(project), counts(project)) == (before, [(200, 60)])
    assert project.latest.measured
    odds = np.diff(project.data(project.latest).target_logits)[50:70]
    np.testing.assert_allclose(odds, np.log(1 / 3))


def test_rows_that_join_after_a_draw_are_not_measured_by_it(project):
    project.add(blind(WEEK[:100]), by="date")
    project.add_labels(answers(WEEK[:40]), random=True)
    project.add(blind(WEEK[100:]), by="date")
    assert not project.latest.measured
    project.add_labels(answers(WEEK[100:140]), random=True)
    assert project.latest.metrics["accuracy"].labels_used == 80
    assert project.latest.measured


def test_corrected_dates_move_rows_with_their_labels(project):
    project.add(pd.concat([WEEK, NEXT]), by="date")
    late = blind(WEEK[:30]).assign(date=NEXT.date[0])
    with pytest.raises(InputError, match="dates that now fall in 2025-01-20"):
        project.add(late, by="date")
    project.add(late, by="date", overwrite=True)
    assert counts(project) == [(170, 170), (230, 230)]
    both = pd.concat([WEEK, NEXT])
    project.add(blind(both), by="date", period="month", overwrite=True)
    assert held(project) == dict(zip(both.id, both.y_true, strict=True))
    assert len(list(project.folder.glob("rows/*"))) == 3


def test_overwrite_corrects_labels_and_never_drops_rows(project):
    project.add(WEEK, name="a")
    with pytest.raises(InputError, match="200, of which 200 have a label"):
        project.add(NEXT, name="a", overwrite=True)
    project.add(WEEK[:1].assign(y_true=1 - WEEK.y_true[0]), name="a", overwrite=True)
    assert held(project)[WEEK.id[0]] != WEEK.y_true[0]
    assert counts(project) == [(200, 200)]


def test_ids_that_repeat_from_period_to_period_must_be_declared(project):
    log = pd.concat([WEEK, NEXT.assign(id=WEEK.id)])
    with pytest.raises(InputError, match="--repeated-ids"):
        project.add(log, by="date", overwrite=True)
    project.set(repeated_ids=True)
    for _ in range(2):
        project.add(log, by="date")
        assert counts(project) == [(200, 200)] * 2


def test_rows_with_a_blank_or_shared_id_are_all_kept_once(project):
    rows = blind(WEEK).assign(id=[None] * 10 + ["x"] * 10 + list(WEEK.id[20:]))
    assert [project.add(each, name="a")[0].joined for each in (rows, rows[::-1])] == [200, 0]


@pytest.mark.parametrize(
    ("names", "dated"),
    [(["b", "a"], True), (["s-20250301", "t-2025-03-02"], False), (["day9", "day10"], False)],
)
def test_batches_stand_in_the_order_of_time(project, names, dated):
    for name, rows in reversed(list(zip(names, (WEEK, NEXT), strict=True))):
        project.add(blind(rows if dated else rows.drop(columns="date")), name=name)
    assert list(project.history.name) == names


def test_labels_read_only_the_batches_that_hold_their_ids(project):
    frames = [scored(n, 40).assign(id=lambda r: r.id.str[::-1] + "Ab") for n in (1, 2, 3)]
    for rows in frames:
        project.add(blind(rows))
    unrelated = project.folder / "rows" / f"{project.batches[1].rows_file:06}.parquet"
    unrelated.write_bytes(unrelated.read_bytes()[::-1])
    assert project.add_labels(answers(frames[0].assign(id=frames[0].id.str.upper()))).added == 40


def test_a_removed_batch_comes_back_with_its_labels(project):
    project.add(WEEK, name="a")
    before = held(project)
    assert [each.labelled for each in project.remove("a")] == [200]
    project.add(blind(WEEK), name="b")
    with pytest.raises(InputError, match="added again, to 'b'"):
        project.restore("a")
    project.remove("b")
    project.restore("a")
    assert (held(project), [each.name for each in project.removed]) == (before, ["b"])


def test_a_renamed_batch_still_takes_its_rows_and_its_job_again(project):
    project.add(blind(WEEK[:100]), by="date")
    project.add(blind(NEXT), name="b")
    project.rename("2025-01-13", "launch")
    project.rename("b", "c")
    project.add(blind(WEEK), by="date")
    assert project.add(blind(NEXT), name="b")[0].stuck_feed is None
    assert (list(project.history.name), counts(project)) == (["launch", "c"], [(200, 0)] * 2)
    with pytest.raises(InputError, match="has a batch called 'c'"):
        project.rename("launch", "c")


def stated(seed, rows=100, confidences=(1.0,)):
    """Return answers of two classes, half of each, whose confidences come in a few steps."""
    generator = np.random.default_rng(seed)
    answers = generator.permutation(np.resize(["no", "yes"], rows))
    return pd.DataFrame({"answer": answers, "confidence": generator.choice(confidences, rows)})


@pytest.fixture
def coarse():
    reference = stated(0, 600, (0.8, 0.9, 1.0))
    labels = reference.answer.mask(reference.index % 5 == 0, stated(9, 600).answer)
    return Project.create(None, reference.assign(label=labels))


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("names", [(None, None), ("a", "b")])
def test_batches_with_the_same_few_scores_are_no_copies(coarse, with_ids, names):
    for seed, name in enumerate(names, 1):
        rows = stated(seed).assign(id=1000 * seed + np.arange(100)) if with_ids else stated(seed)
        (added,) = coarse.add(rows, name=name)
        assert (added.joined, added.batch.copy_of, added.stuck_feed) == (100, None, None)
    (again,) = coarse.add(rows, name="again")
    assert (again.joined, again.stuck_feed.copy_of) == (0, added.batch.name)


def test_alike_rows_without_ids_add_up_and_each_file_counts_once(coarse):
    first, second, third = (stated(seed, rows) for seed, rows in [(1, 200), (2, 40), (3, 40)])
    files = [first, second, second, first, pd.concat([first, second, third])]
    joined = [coarse.add(rows.assign(date="2025-01-06"), by="date")[0].joined for rows in files]
    assert (joined, counts(coarse)) == ([200, 40, 0, 0, 40], [(280, 0)])
