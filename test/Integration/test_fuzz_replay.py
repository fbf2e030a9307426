"""The fuzz targets on their seeds and on the inputs that once failed."""

from campaigns import fuzz
from campaigns.campaign import Setting
from harness import BUILD


def test_nothing_fails_and_the_seeds_reach_each_parser(tmp_path):
    outcome = fuzz.run(Setting(BUILD, tmp_path, quick=True))
    assert outcome.faults == []
    targets = set(outcome.figures)
    assert targets == {path.name for path in tmp_path.iterdir()}
    assert targets >= {path.name for path in fuzz.FAILED_ONCE.iterdir()}
