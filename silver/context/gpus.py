"""One name and one pool for each GPU, however it is spelled."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Gpu:
    name: str | None
    pool: str | None


# Runpod's name for the card, its pool, and the words that tell it. The first that fits decides.
# A spelling that fits several cards, such as a bare "A100", gets the family's name.
CARDS = (
    ("NVIDIA GeForce RTX 3090", "AMPERE_24", r"3090(?! TI)"),
    ("NVIDIA GeForce RTX 4090", "ADA_24", r"4090"),
    ("NVIDIA GeForce RTX 5090", "ADA_32_PRO", r"5090"),
    ("NVIDIA RTX A4000", "AMPERE_16", r"A ?4000"),
    ("NVIDIA RTX A4500", "AMPERE_16", r"A ?4500"),
    ("NVIDIA RTX A5000", "AMPERE_24", r"A ?5000"),
    ("NVIDIA RTX A6000", "AMPERE_48", r"A ?6000"),
    ("NVIDIA RTX 2000 Ada Generation", "AMPERE_16", r"2000 ?ADA"),
    ("NVIDIA RTX 4000 Ada Generation", "AMPERE_16", r"4000 ?ADA"),
    ("NVIDIA RTX 6000 Ada Generation", "ADA_48_PRO", r"6000 ?ADA"),
    ("NVIDIA RTX PRO 6000 MIG 24GB", "AMPERE_24", r"PRO ?6000 .*MIG .*24 ?GB"),
    ("NVIDIA RTX PRO 6000 MIG 48GB", "ADA_48_PRO", r"PRO ?6000 .*MIG .*48 ?GB"),
    ("NVIDIA RTX PRO 6000", "BLACKWELL_96", r"PRO ?6000"),
    ("NVIDIA L4", "AMPERE_24", r"L4"),
    ("NVIDIA L40", "ADA_48_PRO", r"L40(?! S\b)"),
    ("NVIDIA L40S", "ADA_48_PRO", r"L40 ?S"),
    ("NVIDIA A40", "AMPERE_48", r"A40"),
    ("NVIDIA A100 40GB", None, r"A100 .*40 ?GB?"),
    ("NVIDIA A100 80GB PCIe", "AMPERE_80", r"A100 .*PCIE"),
    ("NVIDIA A100-SXM4-80GB", "AMPERE_80", r"A100 .*SXM4?"),
    ("NVIDIA A100", "AMPERE_80", r"A100"),
    ("NVIDIA H100 PCIe", "ADA_80_PRO", r"H100 .*PCIE"),
    ("NVIDIA H100 NVL", "ADA_80_PRO", r"H100 .*NVL"),
    ("NVIDIA H100 80GB HBM3", "ADA_80_PRO", r"H100 .*(?:HBM3|SXM5?)"),
    ("NVIDIA H100", "ADA_80_PRO", r"H100"),
    ("NVIDIA H200", "HOPPER_141", r"H200"),
    ("NVIDIA B200", "BLACKWELL_180", r"B200"),
)
POOLS = sorted({pool for _, pool, _ in CARDS if pool})


def identify(spelling: str) -> Gpu:
    """A spelling that names no known card, or two, stays as it is, with no pool."""
    words = re.sub(r"[^A-Z0-9]+", " ", spelling.upper()).strip()
    if words.replace(" ", "_") in POOLS:
        return Gpu(None, words.replace(" ", "_"))
    words = re.sub(r"\b(?:RTX|\dX)(?=\w)", "", words)
    found = [
        (match.start(), name, pool)
        for name, pool, tell in CARDS
        if (match := re.search(rf"\b{tell}\b", words))
    ]
    if len({start for start, _, _ in found}) != 1:
        return Gpu(spelling.strip(), None)
    return Gpu(*found[0][1:])
