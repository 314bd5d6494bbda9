from tests.support import change, check_page


def test_the_page_labels_for_every_model_at_once(visit):
    app = visit("pages/4_Compare.py", tab="models")
    check_page(app)
    assert "It is decided" in app.main.markdown[0].value
    check_page(change(app, labels=False).run())
    assert "decides nothing" in app.main.markdown[0].value
    next(each for each in app.button if "known truth" in each.label).click().run()
    check_page(app)
    assert "25 labels on disputed rows" in app.main.markdown[0].value
