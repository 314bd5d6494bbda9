from tests.support import labelling
from transcal_core.data.labels import NONE_OF_THESE
from transcal_core.demos import load_demo
from transcal_core.io.label_sheet import rows_to_offer

DEMO = "synthetic"


def click(app, label):
    next(button for button in app.button if button.label == label).click()
    return labelling(app)


def test_answers_on_the_page_are_kept_and_fitted(visit):
    data = load_demo(DEMO)
    app, rows = labelling(visit(demo=DEMO, labels="false")), rows_to_offer(data, 3).tolist()
    for label in (data.class_names[2], "Skip", data.class_names[0], "Undo", "None of these"):
        click(app, label)
    app.switch_page("pages/5_Decide.py").run()
    space = app.session_state["workspace"]
    assert space.analysis().sample.by_row() == {rows[0]: 2, rows[2]: NONE_OF_THESE}
    app.toggle(key="sample").set_value(False).run()
    assert (space.analysis().sample, len(space.work().labels(data))) == (None, 2)


def test_decide_repeats_a_warning_against_the_calibrator(visit):
    app = visit("pages/5_Decide.py", demo=DEMO, method="matrix")
    assert "does better" in app.warning[0].value
