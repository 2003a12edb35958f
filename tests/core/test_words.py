from collections import Counter

from editd.core.find.words import asked, best_place, indexed


def test_identifiers_are_split_and_kept():
    assert asked("parseHTTPHeader(user_id)") == ["parsehttpheader", "parse", "http", "header", "user", "id"]


def test_other_scripts_have_words_too():
    assert asked("Größe—пароль 密码") == ["größe", "пароль", "密", "码"]


def test_no_word_is_lost_or_cut_in_a_long_text():
    assert Counter(indexed("alpha größe ".encode() * 9000).split()) == {"alpha": 9000, "größe": 9000}


def test_the_best_line_has_most_of_the_words():
    body = b"check\npassword\ndef checkPassword():\ncheck password\n"
    assert best_place(body, ["checking", "password"]) == body.index(b"checkP")
