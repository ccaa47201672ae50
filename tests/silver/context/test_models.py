import pytest

from silver.context.models import canonical_names

CACHED = "/volume/hub/models--Qwen--Qwen3-8B/snapshots/9c92/"


@pytest.mark.parametrize(
    "groups",
    [
        [["Qwen/Qwen3-8B", "qwen/qwen3-8b", "QWEN/QWEN3-8B", "Qwen3-8B", "Qwen/Qwen3-8B/", CACHED]],
        # Either owner could be meant.
        [["Qwen/Qwen3-8B"], ["unsloth/Qwen3-8B"], ["Qwen3-8B", "qwen3-8b"]],
        [["Qwen/Qwen3-8B"], ["Qwen/Qwen3-8B-AWQ"], ["qwen3:8b"]],
        [["Qwen/Qwen3-8B"], ["/models/Qwen3-8B", "/models/Qwen3-8B/"], ["./Qwen3-8B"], ["/tuned/Qwen3-8B"]],
        [[CACHED]],
    ],
)
def test_each_group_of_spellings_takes_its_first_as_its_name(groups):
    spellings = [spelling for group in groups for spelling in group]
    expected = {spelling: group[0] for group in groups for spelling in group}
    assert canonical_names(spellings) == canonical_names(reversed(spellings)) == expected
