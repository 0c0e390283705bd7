from gtutor.plots.canvas import canvas


def test_title_with_a_users_dollar_signs_is_drawn_as_text():
    title = "The labels of $_$.csv"
    picture, _ = canvas(title, "Nothing.", (4, 2))
    assert picture.png().startswith(b"\x89PNG") and picture.get_suptitle() == title
