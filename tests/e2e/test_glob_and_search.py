import pytest


def listed(client, pattern, **params):
    return [match["path"] for match in client.glob(pattern=pattern, **params)["matches"]]


def ranked(client, query, **params):
    return [match["path"] for match in client.search(query=query, **params)["matches"]]


@pytest.mark.parametrize(
    ("pattern", "directory", "expected"),
    [
        ("*", None, [".gitignore", "a.py", "logo.bin"]),
        ("**/*.py", None, ["a.py", "src/b.py", "src/deep/c.py"]),
        ("src", None, ["src/b.py", "src/deep/c.py"]),
        ("*.py", "src", ["src/b.py"]),
        ("../*.py", "src", ["a.py"]),
        ("{a,src/b}.py", None, ["a.py", "src/b.py"]),
        ("made.py", None, ["made.py"]),
        ("missing.py", None, []),
    ],
)
def test_glob_lists_sorted_files(work, client, pattern, directory, expected):
    work.git("init")
    work.put(".gitignore", "made.py\n")
    work.put("logo.bin", b"\0")
    for name in ("src/deep/c.py", "src/b.py", "a.py", "made.py"):
        work.put(name, "")
    assert listed(client, pattern, directory=directory) == expected


def test_glob_stays_in_the_root(work, client):
    work.put("../outside/a.txt", "")
    work.put("in.txt", "")
    (work.root / "folder").symlink_to("../outside")
    (work.root / "out.txt").symlink_to("../outside/a.txt")
    (work.root / "link.txt").symlink_to("in.txt")
    assert listed(client, "**") == ["in.txt", "link.txt"]
    client.refused("outside_root", "glob", pattern="../outside/*")
    client.refused("outside_root", "glob", pattern="*", directory="folder")
    client.refused("not_found", "glob", pattern="*", directory="missing")


def test_glob_takes_a_limit_and_lists_folders(work, client):
    for name in ("a.py", "src/b.py", "src/deep/c.py", "out/d.py"):
        work.put(name, "")
    work.put(".gitignore", "out\n")
    assert listed(client, "*", folders=True) == [".gitignore", "a.py", "src/"]
    assert listed(client, "src", folders=True) == ["src/b.py", "src/deep/", "src/deep/c.py"]
    assert listed(client, "**/", folders=True) == ["src/", "src/deep/"]
    assert listed(client, "**/*.py", limit=2) == ["a.py", "src/b.py"]
    assert [client.glob(pattern="**/*.py", limit=limit)["complete"] for limit in (2, 3)] == [False, True]


def test_warm_stops_at_max_files_and_glob_lists_just_those(work, client):
    for name, text in {"a.bin": "\0", "b.py": "", "c.py": "", "d.py": ""}.items():
        work.put(name, text)
    assert client.warm(paths=["."], max_files=2) == {"files": 2, "complete": False}
    assert listed(client, "*.py", cached_only=True) == ["b.py", "c.py"]


def test_search_can_leave_out_previews(work, client):
    work.put("a.txt", "apple\n")
    assert client.search(query="apple", show_preview=False)["matches"][0].keys() == {"path", "score", "line"}


def test_warm_and_clear_show_in_glob(work, client):
    for name in ("a.py", "b.py", "c.txt"):
        work.put(name, name)

    def cached():
        return [match["path"] for match in client.glob(pattern="*")["matches"] if match["cached"]]

    assert cached() == []
    assert client.warm(paths=["*.py", "a.py", "missing"]) == {"files": 2}
    assert cached() == ["a.py", "b.py"]
    assert client.clear() == {"files": 2}
    assert cached() == []


def test_a_claim_outlasts_clear(work, client):
    work.put("a.txt", "one\n")
    claim = client.claim("a.txt")
    client.clear()
    assert client.read(path="a.txt", known_hash=claim)["unchanged"]
    client.clear()
    work.put("a.txt", "two\n")
    assert client.pushed("claims/invalidated")["known_hash"] == claim


def test_search_ranks_by_split_words_and_shows_the_best_line(work, client):
    work.put("auth.js", "// login\r\nfunction checkUserPassword() {}\r\n".encode("utf-16"))
    work.put("notes.txt", "check the weather\n")
    work.put("blob.bin", b"\0check user password")
    for n in range(4):
        work.put(f"other{n}.txt", "unrelated\n")
    best, second = client.search(query="checking user_passwords")["matches"]
    assert (best["path"], best["line"], best["preview"]) == ("auth.js", 2, "function checkUserPassword() {}")
    assert best["score"] > second["score"] > 0
    assert ranked(client, "check password", k=1) == ranked(client, "auth") == ["auth.js"]


def test_search_follows_changes(work, client):
    for n in range(20):
        work.put(f"other{n}.txt", "unrelated\n")
    for word in ("apple", "grape", "melon") * 4:
        work.put("a.txt", word)
        assert [ranked(client, query) for query in ("apple", "grape")] == [
            ["a.txt"] * (word == query) for query in ("apple", "grape")
        ]
    (work.root / "a.txt").rename(work.root / "b.txt")
    assert ranked(client, "melon") == ["b.txt"]
    work.put(".gitignore", "b.txt\n")
    assert ranked(client, "melon") == []


def test_search_keeps_to_its_directory_and_root(daemon, work, client):
    for name in ("src/a.txt", "src2/b.txt"):
        work.put(name, "apple\n")
    assert ranked(client, "apple", directory="src") == ["src/a.txt"]
    assert len(ranked(client, "apple")) == 2
    assert ranked(daemon.client(work.root / "src2"), "apple") == ["b.txt"]
    client.refused("outside_root", "search", query="apple", directory="..")


@pytest.mark.parametrize("query", ['"apple', "apple AND (", "NOT apple*", "body: apple^", "NEAR(apple", "apple\0'; --"])
def test_any_query_is_just_words(work, client, query):
    work.put("a.txt", "apple\n")
    assert ranked(client, query) == ["a.txt"]
    assert ranked(client, query.replace("apple", "-")) == []


def test_the_index_writes_no_text_to_disk(daemon, work, client):
    work.put("a.txt", "zyxwvutsr\n")
    assert ranked(client, "zyxwvutsr") == ["a.txt"]
    assert not [file for file in daemon.home.rglob("*") if file.is_file() and b"zyxwvutsr" in file.read_bytes()]


def test_a_first_scan_reports_progress(daemon, work):
    for n in range(1200):
        work.put(f"{n}.txt", "apple\n")
    client = daemon.client(work.root, progress=True)
    assert len(ranked(client, "apple")) == 10
    assert client.pushed("progress")["stage"]
