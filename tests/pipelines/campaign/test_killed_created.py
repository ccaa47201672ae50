from tests.pipelines.campaign.rig import kill_at_every_step


def test_a_kill_at_any_step_leaves_nothing_behind_after_recovery(tmp_path):
    kill_at_every_step(tmp_path, "created")
