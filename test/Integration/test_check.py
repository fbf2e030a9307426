"""`pipec check` refuses all that `pipec build` does."""

import pytest


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("range(4).to_device().filter(x => x > 1)", "this filter needs its elements on the host"),
        ('files("*").to_device().map(s => decode_image(s.data))', "cannot run on the GPU"),
        ('list_files("*").map(path => lookup("a", path))', "'lookup' loads its file once"),
    ],
)
def test_an_error_that_only_a_pass_finds(pipec, body, message):
    program = pipec.main(body)
    result = pipec("check", program, status=1)
    assert message in result.stderr
    assert result.stdout == ""
    assert result.stderr == pipec.error("build", program, "-o", "out.so", status=1)
