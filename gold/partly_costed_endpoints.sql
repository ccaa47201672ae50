-- Which endpoints have a request whose billable cost is unknown?
select distinct endpoint_id from gold.request_costs where billable_cost_usd is null and endpoint_id is not null
