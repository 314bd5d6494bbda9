import pytest

from tests.support import change, check_page, settings_of

PAGE = "pages/3_Explore.py"


@pytest.mark.parametrize("labels", ["true", "false"])
def test_every_view_and_kind_of_weights(visit, labels):
    app = visit(PAGE, labels=labels)
    leads = {app.main.markdown[0].value}
    changes = {"weights": "scores", "weight_variate": False, "surface": "binned", "view": "3d"}
    for name, value in changes.items():
        change(app, **{name: value})
        check_page(app.run())
        assert getattr(settings_of(app), name) == value
        leads.add(app.main.markdown[0].value)
    assert len(leads) == len(changes)


def test_the_url_restores_a_view_and_nonsense_is_ignored(visit):
    app = visit(PAGE, **{"demo": "synthetic", "lambda": "0.25", "t": "3"})
    assert app.button(key="adopt").label == "Adopt T = 3.00, λ = 0.25"
    check_page(visit(PAGE, demo="x", method="y", bins="0", t="nan", scene="9"))


def test_a_t_that_arrives_with_the_click_is_the_one_adopted(visit):
    app = visit(PAGE)
    app.main.number_input[0].set_value(2.5)
    app.button(key="adopt").click().run()
    app.button(key="follow").click().run()
    assert "2.50" not in app.button(key="adopt").label
    assert any("Adopted: T = 2.50" in each.value for each in app.markdown)
    cards = {each.label: each.value for each in app.switch_page("app.py").run().metric}
    assert cards["Temperature T"] == "2.50"
