import pytest

from tests.support import check_page, settings_of

PAGE = "pages/7_Present.py"


@pytest.mark.parametrize("labels", ["true", "false"])
def test_next_goes_through_the_talk_in_order(visit, labels):
    app, order = visit(PAGE, labels=labels), []
    assert app.button(key="back").disabled
    for _ in range(9):
        check_page(app)
        order.append(settings_of(app).scene)
        if not app.button(key="next").disabled:
            app.button(key="next").click().run()
    assert order == [1, 2, 3, 4, 5, 6, 7, 8, 9]
    assert app.button(key="next").disabled
