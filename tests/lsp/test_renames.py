"""Over plain LSP a rename is a close and an open. Unsaved text must stay protected across them."""

import pytest

from lsp.raw import RawEditor

SAVED, TYPED = "saved\n", "saved\ntyped\n"


@pytest.fixture
def old(editor, client, work):
    editor.open(file := work.put("old.txt", SAVED), SAVED)
    client.read(path="old.txt")
    editor.type(file, TYPED)
    return file


def assert_protected(client, path):
    assert client.read(path=path)["content"] == TYPED
    client.refused("unsaved", "edit", path=path, old_string="saved", new_string="lost")


@pytest.mark.parametrize("steps", ["move close open", "close move open", "close open move", "move open close"])
def test_a_renamed_buffer_stays_protected_and_is_not_taken_for_behind(editor, client, work, old, steps):
    new = work.root / "new.txt"
    do = {
        "move": lambda: old.rename(new),
        "close": lambda: editor.did("Close", old),
        "open": lambda: editor.open(new, TYPED),
    }
    for step in steps.split():
        do[step]()
        client.grep(pattern="saved")  # The daemon looks at the files in between.
    assert_protected(client, "new.txt")
    client.refused("not_found", "read", path="old.txt")
    editor.inbox.clear()
    client.reserve(paths=["new.txt"])
    assert len(editor.diagnostics(lambda found: "reserved" in str(found))) == 1


def test_a_buffer_that_is_opened_again_under_its_name_stays_protected(editor, client, old):
    editor.did("Close", old)
    editor.open(old, TYPED)
    assert_protected(client, "old.txt")
    editor.open(old, TYPED)
    assert_protected(client, "old.txt")


def test_a_buffer_stays_protected_when_the_editor_restarts_its_server(daemon, editor, client, work, old):
    client.claim("old.txt")
    editor.close()
    client.pushed("claims/invalidated")
    RawEditor(daemon).start(work.root).open(old, TYPED)
    assert_protected(client, "old.txt")


def test_a_buffer_that_was_never_saved_stays_protected_under_another_name(editor, client, work):
    editor.open(draft := work.root / "draft.txt", "")
    editor.type(draft, TYPED)
    editor.did("Close", draft)
    editor.open(work.root / "essay.txt", TYPED)
    assert_protected(client, "essay.txt")


def test_all_buffers_of_a_renamed_folder_stay_protected(editor, client, work):
    files = [work.put(f"old/{name}", SAVED) for name in "ab"]
    for file in files:
        editor.open(file, SAVED)
        editor.type(file, TYPED)
    (work.root / "old").rename(work.root / "new")
    for file in files:
        editor.did("Close", file)
    for file in files:
        editor.open(work.root / "new" / file.name, TYPED)
        assert_protected(client, f"new/{file.name}")


def test_the_protection_ends_with_a_save_or_with_the_typing_undone(editor, client, work, old):
    editor.did("Close", old)
    editor.open(new := old.rename(work.root / "new.txt"), TYPED)
    editor.type(new, SAVED)
    assert "source" not in client.read(path="new.txt")
    editor.type(new, TYPED)
    assert_protected(client, "new.txt")
    work.put("new.txt", TYPED)
    editor.did("Save", new)
    client.edit(path="new.txt", old_string="typed", new_string="edited")
    assert client.read(path="new.txt")["content"] == "saved\nedited\n"


@pytest.mark.parametrize("text", [SAVED, TYPED], ids=["discarded", "saved meanwhile"])
def test_a_buffer_that_is_opened_with_its_files_text_is_not_modified(editor, client, work, old, text):
    editor.did("Close", old)
    editor.open(work.put("old.txt", text), text)
    for number in range(2):
        client.write(path="old.txt", content=f"{number}\n", known_hash=client.claim("old.txt"))
    assert client.read(path="old.txt")["content"] == "1\n"


def test_a_renamed_buffer_that_was_behind_still_warns(editor, client, work, old):
    work.put("old.txt", "changed\n")
    editor.diagnostics(bool)
    editor.did("Close", old)
    editor.diagnostics(lambda found: found == [])
    editor.open(old.rename(work.root / "new.txt"), TYPED)
    assert "Behind the disk" in editor.diagnostics(bool)[0][2]
    assert_protected(client, "new.txt")


def test_a_renamed_buffer_keeps_its_encoding(editor, client, work):
    editor.open(old := work.put("old.txt", "日本語\n".encode("shift_jis")), "日本語\n")
    editor.type(old, "日本語\ntyped\n")
    claim = client.claim("old.txt")
    editor.did("Close", old)
    editor.open(old.rename(work.root / "new.txt"), "日本語\ntyped\n")
    assert client.claim("new.txt") == claim
