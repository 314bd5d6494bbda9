"""A binary model's threshold in the dashboard."""

import pytest

from tests.support import check_page, settings_of
from transcal_core import analyse
from transcal_core.demos import load_demo


def text_of(app):
    return " ".join(each.value for each in app.markdown)


def test_the_threshold_is_in_the_url_and_belongs_to_its_data_set(visit):
    data = load_demo("covid")
    first = data.class_names[0]
    app = visit(demo="covid", decision_threshold="0.85", positive_class=first)
    assert "ranks cases worse" in app.warning[0].value
    accuracy = analyse(data, positive_class=first, decision_threshold=0.85).metrics["accuracy"]
    assert app.metric[0].value == f"{accuracy.value:.1%}"
    assert "0.85 or more" in text_of(app)
    check_page(app.selectbox(key="dataset").set_value("digits-slant").run())
    assert "decision_threshold" not in app.query_params
    app.selectbox(key="dataset").set_value("covid").run()
    assert app.query_params["decision_threshold"] in ("0.85", ["0.85"])


def test_a_link_with_settings_that_cannot_apply_still_opens(visit):
    stray = {"decision_threshold": "0.2", "positive_class": "x", "mix": "rate", "base_rate": "3"}
    check_page(app := visit(demo="synthetic", method="platt", **stray))
    assert settings_of(app).method == "auto"


@pytest.mark.parametrize("labels", ["true", "false"])
def test_decide_hands_its_threshold_to_the_sidebar(visit, labels):
    stated = {"mix": "rate", "base_rate": "5", "method": "class-mix"}
    app = visit("pages/5_Decide.py", demo="covid", labels=labels, **stated)
    [button] = [each for each in app.button if each.label == "Use this threshold"]
    app.number_input(key="recall").set_value(60.0)
    check_page(button.click().run())
    threshold = app.number_input(key="decision_threshold").value
    assert f"A threshold of {threshold} flags" in text_of(app)
    assert settings_of(app).method == "class-mix"
