"""Writes a program that passes each limit of the front end into the current folder."""

from pathlib import Path


def steps(template: str, count: int) -> str:
    """Repeats a template, in which `i` counts from 1 and `j` is the number before."""
    return "".join(template.format(i=i, j=i - 1) for i in range(1, count))


PROGRAMS = {
    "brackets": "const A = " + "(" * 100000,
    "signs": "const A = " + "-" * 100000,
    "operators": "const A = 1" + " + 1" * 100000,
    "methods": "const A = range(1)" + ".cache()" * 100000,
    "token": "const " + "a" * 2000,
    "file": " " * 5000000,
    "fields": "const A = {" + steps("a{i}: 1, ", 5000),
    "parameters": "fn f(" + steps("a{i}, ", 5000),
    "omega": "const A = (f => f(f))(f => f(f))",
    "calls": steps("fn g{j}(x: i64) {{ g{i}(x) }}\n", 200),
    "regions": "fn g0(x: i64) { x }\n" + steps("fn g{i}(x: i64) {{ g{j}(x) }}\n", 500),
    "inlining": "fn g0(x: i64) { x }\n" + steps("fn g{i}(x: i64) {{ g{j}(g{j}(x)) }}\n", 60),
    "members": "const A0 = 1\n" + steps("const A{i} = (A{j}, A{j})\n", 60),
    "tuples": "const A = " + "(" * 40 + "1" + ",)" * 40,
    "text": 'const A0 = "a"\n' + steps("const A{i} = A{j} + A{j}\n", 60),
    "stages": "fn f() {\nlet a = range(1)\n" + "let a = a.cache()\n" * 2000 + "}",
    "reuse": "fn f() {\nlet a = range(1)\n" + "let a = zip(a, a).map(x => 1)\n" * 60 + "}",
    "element": "const A = " + "zip(" * 40 + "range(1)" + ")" * 40,
    **{f"import{i}": f'import "import{i + 1}.pipe"' for i in range(70)},
}

for name, text in PROGRAMS.items():
    Path(f"{name}.pipe").write_text(text)
