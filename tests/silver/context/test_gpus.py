import pytest

from silver.context.gpus import CARDS, Gpu, identify


@pytest.mark.parametrize(
    ("spellings", "name", "pool"),
    [
        (
            ["4090", "rtx4090", "RTX_4090", "NVIDIA RTX 4090", "4090-vol", "2x4090"],
            "NVIDIA GeForce RTX 4090",
            "ADA_24",
        ),
        (["a6000", "RTX A6000", "rtxa6000"], "NVIDIA RTX A6000", "AMPERE_48"),
        (["A40", " nvidia a40 "], "NVIDIA A40", "AMPERE_48"),
        (["l40s", "L40 S"], "NVIDIA L40S", "ADA_48_PRO"),
        (["A100 PCIe", "a100-80gb-pcie"], "NVIDIA A100 80GB PCIe", "AMPERE_80"),
        (["A100", "A100 80GB"], "NVIDIA A100", "AMPERE_80"),
        (["A100-SXM4-40GB"], "NVIDIA A100 40GB", None),
        (["H100 SXM"], "NVIDIA H100 80GB HBM3", "ADA_80_PRO"),
        (["B300", "NVIDIA B300 SXM6 AC"], "NVIDIA B300 SXM6 AC", None),
        (["h200-nvl"], "NVIDIA H200 NVL", None),
        (["H200 SXM"], "NVIDIA H200", "HOPPER_141"),
        (["RTX PRO 6000 Max-Q"], "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "BLACKWELL_96"),
        (["pro6000 server"], "NVIDIA RTX PRO 6000 Blackwell Server Edition", "BLACKWELL_96"),
        (["RTX PRO 6000 Blackwell"], "NVIDIA RTX PRO 6000", "BLACKWELL_96"),
        (["RTX PRO 6000 Blackwell Server Edition MIG 1g.24gb"], "NVIDIA RTX PRO 6000 MIG 24GB", "AMPERE_24"),
        (["ada_24"], None, "ADA_24"),
    ],
)
def test_spellings_map_to_one_name_and_pool(spellings, name, pool):
    assert {identify(spelling) for spelling in spellings} == {Gpu(name, pool)}


@pytest.mark.parametrize(("name", "pool"), [card[:2] for card in CARDS])
def test_a_cards_own_name_maps_to_itself(name, pool):
    assert identify(name) == Gpu(name, pool)


@pytest.mark.parametrize("spelling", ["MI300X", "24GB-0.69", "A40 or A6000", "GH200"])
def test_an_unknown_or_double_spelling_is_kept_with_no_pool(spelling):
    assert identify(spelling) == Gpu(spelling, None)
