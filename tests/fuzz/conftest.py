import os

import pytest

from tests.fuzz.harness import Campaign


@pytest.fixture(params=["quick", pytest.param("long", marks=pytest.mark.slow)])
def fuzz(request, tmp_path, monkeypatch, capsys):
    """Call it with a maker of inputs, their reader, and the count for the quick run.

    FUZZ_SECONDS and FUZZ_SEED change the long run, which lasts ten minutes of CPU time.
    """
    monkeypatch.chdir(tmp_path)

    def run(make, read, quick):
        if request.param == "quick":
            campaign = Campaign(make, read, seed=0).run(inputs=quick)
        else:
            campaign = Campaign(make, read, seed=int(os.environ.get("FUZZ_SEED", 1)))
            campaign.run(seconds=float(os.environ.get("FUZZ_SECONDS", 600)))
            with capsys.disabled():
                print(f"\n{request.node.originalname}: {campaign}")
        if campaign.faults:
            pytest.fail("\n\n".join(campaign.faults.values()), pytrace=False)
        # A maker that has drifted from the format would test only the first check.
        assert 0.05 < campaign.accepted / campaign.inputs < 0.95

    return run
