"""Projects of format 2 open whole in every release. Their fixture is never rewritten."""

import pytest

from tests.projects.logs import answers, blind, right, scored
from transcal_core import Project
from transcal_core.io.readers.sources import Upload


@pytest.fixture
def made(fixtures):
    return Project.unpack(Upload("made.zip", (fixtures / "project-format-2.zip").read_bytes()))


def test_every_batch_version_and_setting_is_there(made):
    assert [(b.name, b.model, b.rows, b.labelled, b.measured) for b in made.batches] == [
        ("2025-01-13", "v1", 60, 60, True),
        ("2025-01-20", "v1", 60, 40, True),
        ("april", "spring", 60, 0, False),
    ]
    assert made.batches[0].metrics["accuracy"].value == right(scored(1, 60)).mean()
    assert made.batches[1].uncorrected["accuracy"] != made.batches[1].estimate.metrics["accuracy"]
    assert [(w.metric, w.tolerance, w.direction) for w in made.settings.watches] == [
        ("recall", 0.1, "down"),
        ("positive_rate", 0.05, "up"),
    ]
    assert [each.decision_threshold for each in made.settings.models] == [None, 0.4]
    assert made.check().stuck_feed.name == "copy"


def test_it_finds_its_ids_and_goes_on(made):
    assert made.add_labels(answers(scored(5, 60))).added == 60
    assert not made.add(blind(scored(1, 60)), by="date")[0].new
    assert made.restore("mistake")[0].labelled == 60
    made.set(features="age")
    assert made.data(made.latest).feature_names == ("age",)
