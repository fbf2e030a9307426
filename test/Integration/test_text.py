"""The functions on strings, and those that read files."""

import gzip

import pytest
from harness import parameters


def apply(pipec, texts, expression):
    for index, text in enumerate(texts):
        data = text.encode() if isinstance(text, str) else text
        (pipec.folder / f"{index:03}.text").write_bytes(data)
    program = pipec.main(f'files("*.text").map(f => f.data).map(s => {expression})')
    return pipec.outputs_at_both_levels(program)


TEXTS = ["", "plain", " Mixed CASE\t\r\n", "a,,b,", "aaa", "\u00a0ÄÖẞȺ\u3000x\u2028", "İSTANBUL"]
TEXTS += ["ΟΔΟΣ ΣΩΣ. Σ Δ'Σ'Δ", "Ab" * 100]


def test_strings_are_edited_as_python_edits_them(pipec):
    expression = """(lower(s), strip(s), replace(s, "aa", "<>!"), replace(s, ",", ""),
        split(s, ","), split(s, "aa"), split(s))"""
    assert apply(pipec, TEXTS, expression) == [
        [
            s.lower(),
            s.strip(),
            s.replace("aa", "<>!"),
            s.replace(",", ""),
            s.split(","),
            s.split("aa"),
            s.split(),
        ]
        for s in TEXTS
    ]


def test_bytes_that_are_not_utf8_are_left_alone(pipec):
    expression = "decode_raw(strip(lower(s)), u8[?])"
    assert apply(pipec, [b" \xa0A\xff\xc3\x84\xc3 "], expression) == [
        list(b"\xa0a\xff\xc3\xa4\xc3")
    ]


def test_numbers_are_parsed(pipec):
    expression = 'parse_int(split(s, ","))'
    assert apply(pipec, ["0, +7,-9223372036854775808,007\r,3.0"], expression) == [
        [0, 7, -(2**63), 7, 3]
    ]
    expression = """(parse_float(split(s), f64)[1:], is_nan(parse_float(split(s)[0])),
        parse_float("-Infinity") < -3e38, parse_float("0.1", f16), parse_int("255", u8))"""
    (output,) = apply(pipec, ["nan 0.1 -.5 1E3 +2. 1e-999"], expression)
    assert output == [[0.1, -0.5, 1000, 2, 0], True, True, pytest.approx(0.1, abs=3e-5), 255]


@pytest.mark.parametrize(
    "expression, text, message",
    [
        ("parse_int(s)", "", "'' is not an integer"),
        ("parse_int(s)", "1.5", "'1.5' is not an integer"),
        ("parse_int(s)", "1.000", "'1.000' is not an integer"),
        ("parse_int(s)", "+-1", "'+-1' is not an integer"),
        ("parse_int(s)", "9223372036854775808", "is out of range for i64"),
        ("parse_int(s, u8)", "-1", "'-1' is out of range for u8"),
        ("parse_float(s)", "1,5", "'1,5' is not a number"),
        ("parse_float(s)", "1e39", "'1e39' is out of range for f32"),
        ("hash_bucket(s, len(s))", "", "'n' of 'hash_bucket' must be at least 1, but is 0"),
        ("split(s, s)", "", "'separator' of 'split' is empty"),
        ("replace(s, s, s)", "", "'old' of 'replace' is empty"),
        ("read_file(s)", "absent.bin", "'absent.bin'"),
        ("read_file(s)", "", "'' is not a path"),
    ],
)
def test_a_faulty_string_is_named(pipec, expression, text, message):
    program = pipec.main(
        f"range(1).map(i => if i == 0 {{ t }} else {{ t + t }}).map(s => {expression})", "t: string"
    )
    error = pipec.error("run", program, *parameters(t=text), status=1)
    assert message in error and "program.pipe:2:" in error


# tf.strings.to_hash_bucket_fast of the first n bytes of 0, 7, 14, ... into 2**63 - 1 buckets.
TENSORFLOW_BUCKETS = {
    0: 1936946117179621456,
    1: 4494688008148699989,
    3: 7836721383716570152,
    4: 365121004050576997,
    7: 1123016345076934235,
    8: 6649577755799664552,
    16: 8913314169182629276,
    17: 2691913911681613941,
    32: 764915578794662492,
    33: 8882213536466149448,
    64: 6936790096686938507,
    65: 1750252573709625707,
    200: 1800212452726993940,
    1000: 1529728316342999936,
}


def test_hash_bucket_equals_tensorflow_s(pipec):
    texts = [bytes(7 * i % 256 for i in range(n)) for n in TENSORFLOW_BUCKETS]
    assert apply(pipec, texts, f"hash_bucket(s, {2**63 - 1})") == list(TENSORFLOW_BUCKETS.values())
    # Each divides 2**63 - 1.
    assert apply(pipec, texts, "hash_bucket([s], [1, 7, 49, 649657])") == [
        [bucket % n for n in (1, 7, 49, 649657)] for bucket in TENSORFLOW_BUCKETS.values()
    ]
    # The example of TensorFlow's documentation.
    assert apply(pipec, [], 'hash_bucket(["Hello", "TensorFlow", "2.x"], 3)')[0] == [0, 2, 2]


def test_functions_apply_to_each_string_of_a_tensor(pipec):
    expression = """{
      let grid = stack([split(s), lower(split(s))])
      let sizes = [1000, 7, 1]
      let each = tensor([2, 3], (y, x) => hash_bucket(grid[y, x], sizes[x]))
      (hash_bucket(grid, sizes), each, hash_bucket(transpose(grid, [1, 0])[0], 1000),
       replace(grid[:, 1:], "b", ["1", "2"]), strip(split("")))
    }"""
    ((whole, each, column, replaced, empty),) = apply(pipec, ["Aa Bb bb"], expression)
    assert whole == each and whole[0][0] != whole[1][0]
    assert column == [row[0] for row in whole]
    assert (replaced, empty) == ([["B1", "22"], ["11", "22"]], [])


WORDS = "<pad>\nthe\n\nnaïve café\n" + "a-word-of-more-than-sixteen-bytes\n"
LOOK_UP = """
    fn ids(words: string[?], folder: string) { lookup(words, folder + "/words.txt") }
    pipeline main(folder: string = ".") {
      let pad = lookup("<pad>", folder + "/words.txt") + 100
      from_slices(["the,naïve café,,The,a-word-of-more-than-sixteen-bytes"])
        .map(s => (ids(split(s, ","), folder), lookup(s, folder + "/words.txt", default = pad)))
    }
"""


@pytest.mark.parametrize(
    "data",
    [
        WORDS.encode(),
        WORDS.rstrip().encode(),
        (WORDS + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
        WORDS.replace("\n", "\r").encode(),
        WORDS.encode("utf-16"),
        gzip.compress(WORDS.encode()),
    ],
    ids=["clean", "no last newline", "windows", "old mac", "utf-16", "gzip"],
)
def test_a_vocabulary_reads_however_it_was_saved(pipec, data):
    (pipec.folder / "words.txt").write_bytes(data)
    assert pipec.outputs_at_both_levels(pipec.write(LOOK_UP)) == [[[1, 3, 2, -1, 4], 100]]


def test_a_large_vocabulary_finds_each_word(pipec):
    words = [f"{'prefix-of-some-length-' * (n % 3)}{n}{'-suffix' * (n % 4)}" for n in range(50_000)]
    (pipec.folder / "words.txt").write_text("\n".join([*words, words[5]]))
    program = pipec.main(
        """text_lines("words.txt").map(s => lookup(s, "words.txt")).batch(60000)"""
    )
    assert pipec.outputs(program, "--threads", 4) == [[*range(50_000), 5]]
    assert "lines 6 and 50001 of 'words.txt' both hold" in pipec("run", program).stderr


@pytest.mark.parametrize("call", ['lookup("a", path)', 'if i > 0 { lookup("a", path) } else { 0 }'])
def test_a_missing_vocabulary_is_never_skipped(pipec, call):
    program = pipec.main(f"range(3).map(i => {call}).ignore_errors()", 'path: string = "absent"')
    assert "'absent'" in pipec.error("run", program, status=1)


def test_a_vocabulary_that_no_call_reaches_need_not_exist(pipec):
    body = 'range(2).map(i => if path != "" { lookup("a", path) } else { i })'
    assert pipec.outputs_at_both_levels(pipec.main(body, 'path: string = ""')) == [0, 1]


def test_the_path_of_a_vocabulary_cannot_depend_on_the_element(pipec):
    program = pipec.main('from_slices(["a"]).map(s => lookup(s, s))')
    assert "'lookup' loads its file once" in pipec.error("run", program, status=1)


def test_a_cache_on_disk_notices_the_vocabularies_above_it(pipec):
    program = pipec.main("""from_slices(["a", "b"]).map(s => (s, lookup(s, "above.txt")))
        .cache("store").map((s, n) => (n, lookup(s, "below.txt")))""")

    def run(above, below):
        (pipec.folder / "above.txt").write_text(above)
        (pipec.folder / "below.txt").write_text(below)
        outputs = pipec.outputs(program)
        return outputs, sum(path.is_dir() for path in (pipec.folder / "store").iterdir())

    assert run("a\nb", "a\nb") == ([[0, 0], [1, 1]], 1)
    assert run("a\nb", "b\na") == ([[0, 1], [1, 0]], 1)
    assert run("b\na", "b\na") == ([[1, 1], [0, 0]], 2)


def test_read_file_gives_the_bytes_as_they_are(pipec):
    contents = {"empty": b"", "packed": gzip.compress(b"x"), "a[*]": bytes(range(256)) * 40}
    for name, data in contents.items():
        (pipec.folder / name).write_bytes(data)
    program = pipec.main("""from_slices(["empty", "absent", "packed", ".", "a[*]"])
        .map(name => decode_raw(read_file(name), u8[?])).ignore_errors()""")
    assert pipec.outputs_at_both_levels(program) == [list(data) for data in contents.values()]
    assert pipec.report(program, "--max-record", "1K")["skipped"] == 3


def test_a_cache_on_disk_says_what_it_assumes_of_read_file(pipec):
    def warnings(version):
        body = f'from_slices(["a"]).map(read_file).cache("store"{version})'
        return pipec("check", pipec.main(body)).stderr

    assert "assumes that the files which 'read_file' reads never change" in warnings("")
    assert warnings(', version = "1"') == ""
