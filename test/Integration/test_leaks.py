"""The runtime's unit tests, on the heap of AddressSanitizer."""

import pytest
from campaigns import sanitizers
from campaigns.campaign import Setting
from harness import BUILD


@pytest.mark.skipif(BUILD.name.endswith("san"), reason="this build has a sanitizer of its own")
def test_the_unit_tests_leak_nothing_and_free_nothing_twice(tmp_path):
    outcome = sanitizers.run(Setting(BUILD, tmp_path, quick=True))
    assert outcome.faults == []
    assert all(outcome.figures.values())
