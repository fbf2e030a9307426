"""Compositions of the operators, against the outputs that tf.data gave for them."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from subprocess import TimeoutExpired

import pytest
from harness import SHARED, Pipec

PROGRAMS = SHARED / "conformance" / "operators.jsonl"
GROUPS = 5

pytestmark = pytest.mark.skipif(not PROGRAMS.exists(), reason="no conformance programs are here")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("group", range(GROUPS))
def test_programs_give_the_outputs_of_tf_data(tmp_path, compile_cache, group, level):
    pipec = Pipec(tmp_path, compile_cache)
    cases = [json.loads(line) for line in PROGRAMS.read_text().splitlines()][group::GROUPS]
    assert cases

    def find_fault(index):
        program, expected = cases[index]["program"], cases[index]["outputs"]
        try:
            outputs = pipec.outputs(pipec.write(program, f"{index}.pipe"), level)
        except (AssertionError, TimeoutExpired) as error:
            return f"{program}\n{error}"
        # As text, since Python takes true for 1.
        same = json.dumps(outputs, sort_keys=True) == json.dumps(expected, sort_keys=True)
        return None if same else f"{program}\ngave {outputs}\nand not {expected}"

    with ThreadPoolExecutor(min(8, len(os.sched_getaffinity(0)))) as pool:
        faults = [fault for fault in pool.map(find_fault, range(len(cases))) if fault]
    assert not faults, "\n\n".join(faults)
