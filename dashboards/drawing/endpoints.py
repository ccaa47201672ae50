"""Endpoints' names, for tables that have only their ids."""

NAMES = (
    "(select endpoint_id, arg_max(endpoint_name, day) as endpoint_name from gold.endpoint_daily group by all)"
)
