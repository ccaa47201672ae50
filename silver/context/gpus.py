"""One name and one pool for each GPU, however it is spelled."""

import re
from dataclasses import dataclass

from silver.providers import DEFAULT


@dataclass(frozen=True)
class Gpu:
    name: str | None
    pool: str | None


# Each card's name, and the words that tell it. The first that fits decides.
# A spelling that fits several cards, such as a bare "A100", gets the family's name.
_TELLS = {
    "NVIDIA GeForce RTX 3090": r"3090(?! TI)",
    "NVIDIA GeForce RTX 4090": r"4090",
    "NVIDIA GeForce RTX 5090": r"5090",
    "NVIDIA RTX A4000": r"A ?4000",
    "NVIDIA RTX A4500": r"A ?4500",
    "NVIDIA RTX A5000": r"A ?5000",
    "NVIDIA RTX A6000": r"A ?6000",
    "NVIDIA RTX 2000 Ada Generation": r"2000 ?ADA",
    "NVIDIA RTX 4000 Ada Generation": r"4000 ?ADA",
    "NVIDIA RTX 6000 Ada Generation": r"6000 ?ADA",
    "NVIDIA RTX PRO 6000 MIG 24GB": r"PRO ?6000 .*MIG .*24 ?GB",
    "NVIDIA RTX PRO 6000 MIG 48GB": r"PRO ?6000 .*MIG .*48 ?GB",
    "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition": r"PRO ?6000 .*MAX ?Q",
    "NVIDIA RTX PRO 6000 Blackwell Workstation Edition": r"PRO ?6000 .*(?:WORKSTATION|WK)",
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": r"PRO ?6000 .*SERVER",
    "NVIDIA RTX PRO 6000": r"PRO ?6000",
    "Tesla T4": r"T4",
    "NVIDIA A10": r"A10",
    "NVIDIA A10G": r"A10G",
    "NVIDIA L4": r"L4",
    "NVIDIA L40": r"L40(?! S\b)",
    "NVIDIA L40S": r"L40 ?S",
    "NVIDIA A40": r"A40",
    "NVIDIA A100 40GB": r"A100 .*40 ?GB?",
    "NVIDIA A100 80GB PCIe": r"A100 .*PCIE",
    "NVIDIA A100-SXM4-80GB": r"A100 .*SXM4?",
    "NVIDIA A100": r"A100",
    "NVIDIA H100 PCIe": r"H100 .*PCIE",
    "NVIDIA H100 NVL": r"H100 .*NVL",
    "NVIDIA H100 80GB HBM3": r"H100 .*(?:HBM3|SXM5?)",
    "NVIDIA H100": r"H100",
    "NVIDIA H200 NVL": r"H200 .*NVL",
    "NVIDIA H200": r"H200",
    "NVIDIA B200": r"B200",
    "NVIDIA B300 SXM6 AC": r"B300",
}
CARDS = tuple((name, DEFAULT.pool_of(name), tell) for name, tell in _TELLS.items())
POOLS = sorted(DEFAULT.pools)


def identify(spelling: str) -> Gpu:
    """With the default provider's pool. A spelling of no known card, or of two, stays as it is."""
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
    # A slice of a card has neither its speed nor its price.
    is_slice = re.search(r"\bMIG \dG\b|\bSHARED\b", words) and "MIG" not in found[0][1]
    return Gpu(spelling.strip(), None) if is_slice else Gpu(*found[0][1:])


def cards_in(pool: str) -> list[str]:
    """The kinds of card in one of the default provider's pools, by their short names."""
    short = (
        re.search(r"RTX (?:PRO )?\d+(?: Ada| MIG)?|[A-Z]\d+S?", name) for name in DEFAULT.pools.get(pool, ())
    )
    return list(dict.fromkeys(match[0] for match in short if match))
