"""The GPU catalog."""

from pipelines.emulator.hardware import CARDS, CUDA_SHARES, DATA_CENTERS, Card, demand_at
from pipelines.emulator.problem import Json, Problem
from pipelines.emulator.web.site import Incoming, route

# A card that only pods can rent has no pool and no serverless price.
_POD_ONLY: Json = {"id": "NVIDIA GeForce RTX 3070", "name": "RTX 3070", "pool": None, "memory": 8}
_COMMON: Json = {
    "manufacturer": "NVIDIA",
    "secure": True,
    "community": False,
    "maxCount": {"secure": 8, "community": 0},
}


def _describe(card: Card) -> Json:
    usd = card.pool.usd_per_hour
    price = {"secure": round(usd * 0.6, 2), "community": 0, "serverless": usd}
    return {"id": card.id, "name": card.name, "pool": card.pool.id, "memory": card.memory_gb, "price": price}


def _availability(card: Card, now: float) -> Json:
    full_chance = card.pool.full_chance * demand_at(now)
    level = "HIGH" if full_chance < 0.3 else "MEDIUM" if full_chance < 0.5 else "LOW"
    return {
        "availability": level,
        "dataCenters": [{"id": name, "name": name, "availability": level} for name in DATA_CENTERS],
        "cudaVersions": [{"version": cuda, "available": True} for cuda in CUDA_SHARES],
    }


def list_gpus(incoming: Incoming) -> Json:
    with_availability = bool(incoming.choice("include", ["AVAILABILITY"]))
    if with_availability != bool(incoming.choice("product", ["SERVERLESS", "POD", "CLUSTER"])):
        raise Problem(400, "include=AVAILABILITY and product must be sent together.")
    now = incoming.site.timeline.now
    gpus = [_describe(card) | (_availability(card, now) if with_availability else {}) for card in CARDS]
    pod_only = _POD_ONLY | {"price": {"secure": 0.13, "community": 0}}
    gpus.append(pod_only | ({"availability": "NONE"} if with_availability else {}))
    return {"gpus": [gpu | _COMMON for gpu in gpus]}


ROUTES = [route("GET", "/api/v2/catalog/gpus", list_gpus)]
