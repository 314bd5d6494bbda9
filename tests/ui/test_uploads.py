"""The Data page's upload box, as files come and go."""

from dataclasses import dataclass

import pytest

from transcal_core import InputError, load
from transcal_core.base.errors import reworded
from transcal_core.io.readers.sources import Upload
from transcal_ui.option_names import on_the_page


@dataclass
class Box:
    """Files stay in the box until they are loaded or removed."""

    app: object

    def add(self, name, frame):
        content = frame if isinstance(frame, bytes) else frame.to_csv(index=False).encode()
        held = [(f.name, f.getvalue(), f.type) for f in self.app.file_uploader[0].value or ()]
        self.app.file_uploader[0].set_value([*held, (name, content, "text/csv")]).run()
        assert not self.app.exception
        return self

    def texts(self, kind):
        return [
            each.value.replace("\u2060", "").replace("\\", "") for each in getattr(self.app, kind)
        ]

    def read_again(self):
        next(each for each in self.app.button if each.label == "Read again").click().run()


@pytest.fixture
def box(visit):
    return Box(visit("pages/1_Data.py"))


def test_a_corrected_file_replaces_the_refused_one(box, table):
    val, target = (table[table.split == s].drop(columns="split") for s in ("source_val", "target"))
    box.add("target.csv", target).add("val.csv", val.assign(logit_1="oops"))
    assert ["oops" in text for text in box.texts("error")] == [True]
    box.add("val.csv", val)
    assert not box.app.error
    assert box.texts("success") == ["Loaded target + val."]


def test_a_refused_file_hides_no_later_result(box, table):
    box.add("broken.npz", b"PK\x03\x04").add("second.csv", table.assign(logit_1="oops"))
    assert "oops" in box.texts("error")[0]
    box.add("third.csv", table)
    assert box.texts("success") == ["Loaded third."]
    assert any("broken.npz" in text for text in box.texts("info"))


def test_the_error_goes_when_the_file_does(box, table):
    box.add("good.csv", table).add("broken.npz", b"PK\x03\x04")
    assert box.app.error
    box.app.file_uploader[0].clear().run()
    assert not box.app.error
    assert box.texts("success") == ["Loaded good."]


def test_the_boxes_settle_the_labels_and_choose_the_features(box, table):
    frame = table.rename(columns={"label": "pet"}).assign(city=["Oslo", "Lima"] * 235)
    box.add("a.csv", frame.rename(columns=lambda name: name.replace("logit_", ".pred_")))
    assert "the role labels in the box for “pet”" in box.texts("error")[0]
    box.app.multiselect[0].set_value(["city", "feature_0"])
    box.read_again()
    assert box.texts("success") == [
        "Loaded a. The columns are recognised as the layout of tidymodels."
    ]
    assert "Features: city, feature_0." in box.texts("caption")


REFUSED = {
    "unknown split": lambda t: t.replace({"target": "clinic b"}),
    "two label columns": lambda t: t.assign(y_true=0),
    "no scores": lambda t: t[["split", "label"]],
    "a word": lambda t: t.assign(logit_1="oops"),
    "many splits": lambda t: t.assign(split=t.index),
    "another class": lambda t: t.assign(label=t.index % 4),
    "no sum of one": lambda t: t.rename(columns=lambda n: n.replace("logit", "prob")).assign(
        prob_0=0.1, prob_1=0.1, prob_2=0.1
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_boxes_and_no_flags(table, case):
    with pytest.raises(InputError, match="--") as refusal:
        load(Upload("a.csv", REFUSED[case](table).to_csv(index=False).encode()))
    text = reworded(refusal.value.message, refusal.value.options, on_the_page)
    assert "box" in text
    assert "--" not in text
    assert "Python" not in text
