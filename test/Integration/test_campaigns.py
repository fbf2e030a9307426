"""The quick, seeded part of the campaigns on faults and memory."""

import pytest
from campaigns import allocations, budgets, kills, soak
from campaigns.campaign import Setting
from harness import BUILD


@pytest.mark.parametrize(
    "campaign", [kills, allocations, budgets, soak], ids=lambda module: module.__name__
)
def test_campaign(campaign, tmp_path):
    outcome = campaign.run(Setting(BUILD, tmp_path, quick=True))
    assert outcome.faults == []
    assert outcome.figures
