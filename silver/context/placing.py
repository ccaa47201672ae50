"""Fills in a row's provider, GPU, configuration and price, as they were at its own moment."""

import polars as pl

from silver.context.gpus import identify
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, LazyFrames
from silver.providers import DEFAULT, is_default, kubernetes

INPUTS = (
    "silver.workers",
    "silver.endpoint_configs",
    "silver.catalog_sightings",
    "silver.price_rules",
    "silver.pods",
)

PLACEMENT = (
    Column("endpoint_id", TEXT, "The endpoint."),
    Column("endpoint_type", TEXT, "`queue` or `load_balancer`."),
    Column("worker_id", TEXT, "The worker."),
    Column("gpu", TEXT, "The card, by one name. Where the worker was really placed wins over any label."),
    Column("gpu_pool", TEXT, "The pool that the card is rented from."),
    Column("gpu_count", INTEGER, "GPUs per worker."),
    Column("data_center", TEXT, "Where the worker ran."),
    Column("image", TEXT, "The container image, or the user's name for it."),
    Column("variant", TEXT, "A named set of environment, volume and other settings."),
    Column("engine", TEXT, "The inference engine."),
    Column("engine_version", TEXT, "The engine's version."),
    Column("model", TEXT, "The model served."),
    Column("weights", TEXT, "Where the weights come from, such as `baked` or `fetched`."),
    Column("flashboot", TEXT, "`on` or `off`."),
    Column("idle_timeout_s", NUMBER, "How long the endpoint keeps an idle worker."),
    Column("usd_per_hour", NUMBER, "The whole worker's price that day."),
    Column("provider", TEXT, f"Who runs the worker: `{DEFAULT.provider}` where nothing names another."),
)
FACTS = tuple(column.name for column in PLACEMENT)
RELEASE = Column("release_version", INTEGER, "The endpoint's release that the worker ran.")
MIN_WORKERS = Column("min_workers", INTEGER, "The workers that the endpoint kept always on.")
IS_PROVIDER_ASSUMED = Column("is_provider_assumed", BOOLEAN, "True where nothing names the provider.")

_FROM_CONFIG = ("endpoint_type", "gpu_count", "image", "model", "flashboot", "idle_timeout_s")
_FROM_POD = ("endpoint_id", "gpu", "gpu_count", "data_center", "image")


def placed(rows: pl.DataFrame, tables: LazyFrames, at: str) -> pl.DataFrame:
    """Completes PLACEMENT from what polls saw, and adds RELEASE, MIN_WORKERS and IS_PROVIDER_ASSUMED."""
    if "provider" not in rows.columns:
        rows = rows.with_columns(provider=pl.lit(None, pl.String))
    columns = [*rows.columns, RELEASE.name, MIN_WORKERS.name, IS_PROVIDER_ASSUMED.name]
    catalog = tables["silver.catalog_sightings"].collect()
    rows = _on_pods(rows, tables["silver.pods"].filter("is_counted").collect(), at)
    rows = _on_real_workers(with_gpu_names(rows, catalog), tables["silver.workers"], catalog)
    rows = _as_configured(rows, tables["silver.endpoint_configs"], at)
    rows = rows.with_columns(
        pl.col("provider").is_null().alias(IS_PROVIDER_ASSUMED.name),
        pl.col("provider").fill_null(DEFAULT.provider),
        # A label that was meant for Runpod's workers may fit a pod too.
        *(
            pl.when(pl.col("provider").ne_missing(kubernetes.PROVIDER)).then(name)
            for name in ("gpu_pool", "flashboot")
        ),
    )
    return priced(rows, tables["silver.price_rules"].collect(), catalog, at).select(columns)


def _on_pods(rows: pl.DataFrame, pods: pl.DataFrame, at: str) -> pl.DataFrame:
    """A row that names a pod takes its facts, and one that names a pod's endpoint its provider."""
    if pods.is_empty():
        return rows.with_columns(pl.lit(None, pl.Int64).alias(RELEASE.name))
    is_open = pl.col("provider").fill_null(kubernetes.PROVIDER) == kubernetes.PROVIDER
    # A StatefulSet's pods share a name, so the latest to be created counts.
    pods = pods.with_columns(since=pl.coalesce("created_at", "scheduled_at", "last_seen_at")).sort("since")
    keys = rows.select(pl.when(is_open).then("worker_id").alias("worker_id"), _at=at).with_row_index("_row")
    facts = (*_FROM_POD, "revision")
    found = keys.drop_nulls("worker_id").join(pods.select("worker_id", "since", *facts), on="worker_id")
    is_later = (pl.col("since") > pl.col("_at")).fill_null(False)
    found = found.sort(is_later, (pl.col("since") - pl.col("_at")).abs()).unique("_row", keep="first")
    pod = keys.select("_row").join(found, on="_row", how="left", maintain_order="left")
    kin = _of_siblings(keys, pods)
    # Runpod's worker ids have no hyphen, and its endpoint may have the same name.
    may_be_a_pod = pl.col("worker_id").str.contains("-").fill_null(True)
    names = pl.concat([pods["endpoint_id"], pods.select(_bare(pl.col("endpoint_id"))).to_series()])
    is_theirs = (pod["worker_id"].is_not_null() | kin["is_kin"].is_not_null()) | (
        may_be_a_pod & pl.col("endpoint_id").is_in(names.implode())
    )
    known = {name: pl.when(pod["worker_id"].is_null()).then(kin[name]).otherwise(pod[name]) for name in facts}
    # A caller knows its service without the namespace, or as KServe's `chat-predictor`.
    stated, service = pl.col("endpoint_id"), _bare(known["endpoint_id"])
    is_alias = (stated == service) | (stated == service + "-predictor")
    return rows.with_columns(endpoint_id=pl.when(~is_alias.fill_null(False)).then(stated)).with_columns(
        *(pl.coalesce(name, known[name]).alias(name) for name in _FROM_POD),
        known["revision"].alias(RELEASE.name),
        provider=pl.coalesce("provider", pl.when(is_theirs).then(pl.lit(kubernetes.PROVIDER))),
    )


def _bare(name: pl.Expr) -> pl.Expr:
    return name.str.replace("^.*/", "")


def _of_siblings(keys: pl.DataFrame, pods: pl.DataFrame) -> pl.DataFrame:
    """For a pod that was gone before anything listed it, what all pods of its ReplicaSet agree on."""
    stem = _bare(pl.col("worker_id")).str.extract("^(.+)-[a-z0-9]+$").alias("stem")
    agreed = (
        pods.drop_nulls("owner_kind")
        .group_by(stem)
        .agg(
            *(
                pl.when(pl.col(name).n_unique() == 1).then(pl.col(name).first())
                for name in (*_FROM_POD, "revision")
            ),
            is_kin=pl.lit(True),
        )
    )
    return keys.select(stem).join(agreed, on="stem", how="left", maintain_order="left")


def with_gpu_names(rows: pl.DataFrame, catalog: pl.DataFrame | None = None) -> pl.DataFrame:
    """One name for each card in `gpu`, and its `gpu_pool` unless that is given."""
    known = {spelling: identify(spelling) for spelling in rows["gpu"].drop_nulls().unique()}
    names = {spelling: gpu.name for spelling, gpu in known.items()}
    pools = {spelling: gpu.pool for spelling, gpu in known.items()}
    if catalog is not None:
        listed = catalog.drop_nulls("gpu_pool").group_by("gpu").agg(pl.col("gpu_pool").max_by("observed_at"))
        listed_pools = {identify(gpu).name: pool for gpu, pool in listed.sort("gpu").iter_rows()}
        pools = {spelling: listed_pools.get(names[spelling], pool) for spelling, pool in pools.items()}
    given_pool = pl.col("gpu_pool") if "gpu_pool" in rows.columns else None
    pool = pl.when(is_default(rows)).then(_looked_up(pools))
    # Another provider's GPU may be named like one of the default provider's pools.
    name = pl.coalesce(_looked_up(names), pl.when(~is_default(rows)).then("gpu"))
    return rows.with_columns(gpu=name, gpu_pool=pl.coalesce(given_pool, pool))


def _looked_up(values: dict[str, str | None]) -> pl.Expr:
    spellings, found = (pl.Series(list(side), dtype=pl.String) for side in (values, values.values()))
    return pl.col("gpu").replace_strict(spellings, found, default=None, return_dtype=pl.String)


def _on_real_workers(rows: pl.DataFrame, workers: pl.LazyFrame, catalog: pl.DataFrame) -> pl.DataFrame:
    seen = workers.select("worker_id", "endpoint_id", "gpu", "data_center").collect()
    rows = rows.join(
        with_gpu_names(seen, catalog).with_columns(provider=pl.lit(DEFAULT.provider)),
        left_on=pl.when(is_default(rows)).then("worker_id"),
        right_on="worker_id",
        how="left",
        suffix="_seen",
        maintain_order="left",
    )
    # A price that came with a label is the labelled pool's, not that of where the worker really was.
    is_elsewhere = pl.col("gpu_pool") != pl.col("gpu_pool_seen")
    return rows.with_columns(
        *(pl.coalesce(f"{name}_seen", name).alias(name) for name in ("gpu", "gpu_pool", "data_center")),
        *(pl.coalesce(name, f"{name}_seen") for name in ("endpoint_id", "provider")),
        usd_per_hour=pl.when(is_elsewhere).then(None).otherwise("usd_per_hour"),
    )


def _as_configured(rows: pl.DataFrame, configs: pl.LazyFrame, at: str) -> pl.DataFrame:
    sole_pool = pl.when(pl.col("gpu_pools").list.len() == 1).then(pl.col("gpu_pools").list.first())
    history = configs.select(
        "endpoint_id", "valid_from", "version", MIN_WORKERS.name, *_FROM_CONFIG, gpu_pool=sole_pool
    ).collect()
    in_force = _as_of(rows, history, at, "valid_from", "endpoint_id")
    return rows.with_columns(
        *(pl.coalesce(name, in_force[name]).alias(name) for name in (*_FROM_CONFIG, "gpu_pool")),
        pl.coalesce(RELEASE.name, in_force["version"]),
        in_force[MIN_WORKERS.name],
        provider=pl.coalesce(
            "provider", pl.when(in_force["valid_from"].is_not_null()).then(pl.lit(DEFAULT.provider))
        ),
    )


def priced(rows: pl.DataFrame, rules: pl.DataFrame, catalog: pl.DataFrame, at: str) -> pl.DataFrame:
    """A row's own price, else the settings', else the catalog's: its last before, or its first that day."""
    ruled = pl.lit(None, pl.Float64)
    for rule in rules.sort("rule").iter_rows(named=True):
        applies = pl.col("gpu") == rule["gpu"] if rule["gpu"] else pl.col("gpu_pool") == rule["gpu_pool"]
        if provider := rule.get("provider"):
            applies &= pl.col("provider").fill_null(DEFAULT.provider) == provider
        if rule["since"]:
            applies &= pl.col(at) >= rule["since"]
        if rule["until"]:
            applies &= pl.col(at) < rule["until"]
        ruled = pl.when(applies).then(rule["usd_per_hour"]).otherwise(ruled)
    prices = with_gpu_names(catalog.drop_nulls("usd_per_hour"))
    listed = []
    for by in ("gpu", "gpu_pool"):
        history = prices.group_by(by, "observed_at").agg(pl.col("usd_per_hour").max())
        is_first = pl.col("observed_at") == pl.col("observed_at").min().over(
            by, pl.col("observed_at").dt.date()
        )
        history = history.with_columns(
            since=pl.when(is_first).then(pl.col("observed_at").dt.truncate("1d")).otherwise("observed_at")
        )
        listed.append(_as_of(rows, history, at, "since", by)["usd_per_hour"])
    per_gpu = pl.coalesce(ruled, *listed)
    return rows.with_columns(
        usd_per_hour=pl.coalesce("usd_per_hour", per_gpu * pl.col("gpu_count").fill_null(1))
    )


def _as_of(rows: pl.DataFrame, history: pl.DataFrame, at: str, since: str, by: str) -> pl.DataFrame:
    """For each row, in order, the latest polled row at its moment; nulls where there is none."""
    keys = rows.select(pl.when(is_default(rows)).then(by).alias(by), _at=at).with_row_index("_row")
    found = (
        keys.drop_nulls()
        .sort("_at")
        .join_asof(
            history.drop_nulls([by, since]).sort(since),
            left_on="_at",
            right_on=since,
            by=by,
            check_sortedness=False,
        )
    )
    return keys.select("_row").join(found, on="_row", how="left", maintain_order="left")
