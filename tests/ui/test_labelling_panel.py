from transcal_core.data.labels import NONE_OF_THESE
from transcal_core.demos import load_demo
from transcal_core.io.label_sheet import rows_to_offer

DEMO = "synthetic"


def click(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def dataset_of(app):
    return app.session_state["workspace"][DEMO]


def test_answers_on_the_page_are_kept_and_fitted(visit):
    data = load_demo(DEMO)
    app, rows = visit(demo=DEMO, labels="false"), rows_to_offer(data, 3).tolist()
    for label in (data.class_names[2], "Skip", data.class_names[0], "Undo", "None of these"):
        click(app, label)
    app.switch_page("pages/5_Decide.py").run().switch_page("app.py").run()
    click(app, "Fit with my answers")
    assert dataset_of(app).sample.by_row() == {rows[0]: 2, rows[2]: NONE_OF_THESE}
    click(app, "Also fit an offset for each class")
    assert "Refit on labels" in app.success[-1].value
    click(app, "Label more rows")
    assert (dataset_of(app).sample, len(dataset_of(app).answers)) == (None, 3)
    assert not app.exception


def test_decide_repeats_a_warning_against_the_calibrator(visit):
    app = visit("pages/5_Decide.py", demo=DEMO, method="matrix")
    assert "The recommended method would help" in app.warning[0].value
