import pytest

from tests.methods.test_answers import TARGET, VAL, as_open
from tests.support import change, check_page
from tests.ui.test_pages import tour


def every_view(app):
    tour(app)
    for tab in ("diagrams", "classes"):
        check_page(change(app, tab=tab).switch_page("pages/4_Compare.py").run())
    check_page(change(app, rule="error-rate").switch_page("pages/5_Decide.py").run())
    app.switch_page("pages/7_Present.py")
    for scene in range(1, 10):
        check_page(change(app, scene=scene).run())


@pytest.mark.parametrize("labels", ["true", "false"])
def test_every_page_takes_the_language_demo(visit, labels):
    every_view(visit(demo="languages", labels=labels, sets="true", mix="source"))


def test_open_answers_are_marked_right_or_wrong(upload):
    frames = {"val.csv": as_open(VAL), "target.csv": as_open(TARGET).drop(columns="correct")}
    frames["target.csv"]["date"] = ["2026-01-05", "2026-02-05", "2026-03-05"] * 1000
    app = upload(*((name, frame.to_csv(index=False).encode()) for name, frame in frames.items()))
    app.switch_page("pages/9_Label.py").run()
    buttons = {each.label: each for each in app.button}
    assert {"wrong", "right", "Skip"} <= buttons.keys()
    buttons["right"].click().run()
    assert app.main.markdown[0].value.startswith("With 1 label")
    every_view(app)
