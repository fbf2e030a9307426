"""Compiles the GPU's kernels for the host, as a library that the test driver launches."""

import itertools
import re
import subprocess
from pathlib import Path

GRID = Path(__file__).with_name("grid.c")
KERNEL = re.compile(r"^define ptx_kernel void @(\w+)\((.*)$", re.MULTILINE)
ACCESS = re.compile(
    r"^  (?:%\S+ = load|store) .*, (ptr(?: addrspace\(\d\))? %[\w.]+), align (\d+)", re.MULTILINE
)


def _for_host(device_ir: str) -> str:
    numbers = itertools.count()

    def checked(access: re.Match[str]) -> str:
        address = f"%address.{next(numbers)}"
        return (
            f"  {address} = ptrtoint {access[1]} to i64\n"
            f"  call void @pipec_test_check_alignment(i64 {address}, i64 {access[2]})\n{access[0]}"
        )

    text = re.sub(r"^target .*$", "", device_ir, flags=re.MULTILINE).replace("ptx_kernel ", "")
    text = re.sub(r"@llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x", r"@pipec_test_\1", text)
    return ACCESS.sub(checked, text) + "declare void @pipec_test_check_alignment(i64, i64)\n"


def _entries(device_ir: str) -> str:
    lines, cases = [], []
    for name, parameters in KERNEL.findall(device_ir):
        count = parameters.count("%")
        arguments = ", ".join(f"p[{n}]" for n in range(count))
        lines.append(f"void {name}({', '.join(['int64_t'] * count)});")
        lines.append(f"static void run_{name}(const int64_t *p) {{ {name}({arguments}); }}")
        cases.append(f'  if (!strcmp(name, "{name}")) return run_{name};')
    return "\n".join([*lines, "static Entry findEntry(const char *name) {", *cases, "return 0; }"])


def compile_for_host(device_ir: str, library: Path) -> None:
    """`device_ir` is what `pipec build --emit=device-llvm` prints."""
    kernels, grid = library.with_suffix(".ll"), library.with_suffix(".c")
    kernels.write_text(_for_host(device_ir))
    grid.write_text(GRID.read_text() + _entries(device_ir))
    options = "-O1 -Xclang -disable-llvm-passes -march=native -ffp-contract=off -w -fPIC -shared"
    command = ["clang-22", *options.split(), "-Wl,-Bsymbolic,-zdefs", "-o", library, kernels, grid]
    subprocess.run([*map(str, command), "-lm"], check=True)
