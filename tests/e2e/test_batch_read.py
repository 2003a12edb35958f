import base64
import json
from concurrent.futures import ThreadPoolExecutor

from support.work import numbered

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def read(client, **params):
    reply = client.batch_read(**params)
    return {file["path"]: file for file in reply["files"]}, {one["path"]: one["reason"] for one in reply["skipped"]}


def test_claimed_files_come_as_unchanged_or_a_diff(work, client):
    for name in "abc":
        work.put(f"{name}.txt", numbered(50, name))
    claims = {"./a.txt": client.claim("a.txt"), str(work.root / "b.txt"): client.claim("b.txt")}
    work.put("b.txt", numbered(51, "b"))
    files, skipped = read(client, paths=["*.txt", "a.txt"], known_hashes=claims)
    assert (list(files), skipped) == (["a.txt", "b.txt", "c.txt"], {})
    assert files["a.txt"]["unchanged"]
    assert "+b 0051" in files["b.txt"]["diff"]
    assert files["c.txt"]["content"] == numbered(50, "c")


def test_a_bad_path_does_not_fail_the_rest(work, client):
    work.put("src/a.txt", "a\n")
    work.put("src/b.bin", b"\0")
    work.put("c.bin", b"\0")
    files, skipped = read(client, paths=["missing", "../out", "src", "*.none", "c.bin"])
    assert list(files) == ["src/a.txt", "c.bin"]
    assert files["c.bin"]["binary"]
    assert skipped == {"missing": "not_found", "../out": "outside_root", "*.none": "not_found"}


def test_the_budget_goes_to_priority_first_then_to_what_fits(work, client):
    for name in "abc":
        work.put(f"{name}.txt", numbered(100))
    work.put("d.txt", "small\n")
    files, skipped = read(client, paths=["*.txt"], priority=["c.txt"], max_total_tokens=1000)
    assert list(files) == ["c.txt", "d.txt"]
    assert skipped == {"a.txt": "budget", "b.txt": "budget"}
    assert len(json.dumps(list(files.values()))) <= 4 * 1000


def test_the_list_of_skipped_files_is_within_the_budget_too(work, client):
    for number in range(1100):
        work.put(f"src/model_{number:04}.ts", "export const id = 1;\n" * 20)
    reply = client.batch_read(paths=["src", "missing"], max_total_tokens=1000)
    assert len(json.dumps(reply)) <= 4000
    assert len(reply["files"]) >= 5 and reply["skipped"][-1] == {"path": "missing", "reason": "not_found"}
    assert reply["omitted"]["skipped"] > 900 and "fewer" in reply["hint"]


def test_paths_may_be_one_string_with_commas_unless_a_file_has_that_name(work, client):
    for name in ("a", "b", "c.x", "c.y", "a, b"):
        work.put(name, "")
    assert list(read(client, paths="a,c.{x,y}", priority="b , a")[0]) == ["b", "a", "c.x", "c.y"]
    assert list(read(client, paths="a, b")[0]) == ["a, b"]


def test_read_text_file_gives_a_program_all_of_the_lines_that_it_names(work, client):
    work.put("a", text := numbered(9000))
    assert client.read_text_file(file_path="a", line_range=[1, -1]) == {"file_path": "a", "content": text}
    assert client.read_text_file(file_path="a", line_range=[2, 99999])["content"] == text.partition("\n")[2]
    assert client.read_text_file(file_path="a")["truncated"]


def test_a_claimed_file_needs_no_budget_for_its_text(work, client):
    work.put("a.txt", numbered(5000))
    files, _ = read(client, paths="a.txt", known_hashes={"a.txt": client.claim("a.txt")}, max_total_tokens=100)
    assert files["a.txt"]["unchanged"]


def test_a_skipped_file_does_not_count_as_read(work, client):
    work.put("a.txt", "one\n")
    client.read(path="a.txt")
    work.put("a.txt", numbered(100))
    assert read(client, paths=["a.txt"], max_total_tokens=100) == ({}, {"a.txt": "budget"})
    client.refused("stale", "write", path="a.txt", content="mine\n")
    read(client, paths=["a.txt"])
    assert client.write(path="a.txt", content="mine\n")["status"] == "updated"


def test_a_hash_from_a_batch_is_a_claim(work, client):
    work.put("a.txt", "one\n")
    files, _ = read(client, paths=["a.txt"])
    work.put("a.txt", "two\n")
    assert client.pushed("claims/invalidated")["known_hash"] == files["a.txt"]["content_hash"]


def test_too_many_paths_are_refused(client):
    client.refused("too_large", "batch_read", paths=["a"] * 1001)


def test_an_image_is_known_by_its_bytes(work, client):
    work.put("a.jpg", PNG)
    expected = {"path": "a.jpg", "mime": "image/png", "size": len(PNG), "data": base64.b64encode(PNG).decode()}
    assert client.read_image(path="a.jpg") == expected


def test_what_is_no_image_is_refused(work, client):
    work.put("text.png", "hello")
    work.put("huge.png", PNG + bytes(5 << 20))
    work.put("../out.png", PNG)
    kinds = {"text.png": "invalid_params", "huge.png": "too_large", "no.png": "not_found", "../out.png": "outside_root"}
    for path, kind in {**kinds, ".": "not_a_file"}.items():
        client.refused(kind, "read_image", path=path)


def test_no_reader_of_many_files_sees_half_of_an_apply(work, client, other):
    for name in ("a.txt", *(f"m/{n}.txt" for n in range(300)), "z.txt"):
        work.put(name, "filler\n" if "/" in name else "count 0\n")

    def write():
        for n in range(1, 40):
            other.apply(ops=[{"op": "write", "path": name, "content": f"count {n}\n"} for name in ("a.txt", "z.txt")])

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            first, last = client.grep(pattern="count")["files"]
            assert first["lines"] == last["lines"]
            files, _ = read(client, paths=["a.txt", "m/1?.txt", "z.txt"])
            assert files["a.txt"]["content"] == files["z.txt"]["content"]
        writing.result()
