-- Whole numbers add up the same in any order; doubles do not.
create macro exact_sum(x) as sum(round(x * 1e9)::hugeint)::double / 1e9;

create macro exact_mean(x) as round(exact_sum(x) / count(x), 9);

-- A sum that lacks one of its terms is unknown.
create macro whole_sum(x) as case when count(x) = count(*) then exact_sum(x) end;

create macro ratio(part, whole) as part / nullif(whole, 0);

-- One sum over another, from the rows that have both.
create macro rate_where_known(amount, units) as ratio(
    exact_sum(case when units is not null then amount end), exact_sum(case when amount is not null then units end)
);

create macro how_many(condition) as count(case when condition then 1 end);

-- The chances of `fewest` to n/2 heads in n tosses.
create macro chances_of_heads(n, fewest) as list_transform(
    range(fewest, n // 2 + 1),
    lambda heads: exp(lgamma(n + 1) - lgamma(heads + 1) - lgamma(n - heads + 1) - n * ln(2))
);

-- Fewer heads than eight standard deviations below half are too rare to add to a sum.
create macro fewest_heads(n) as greatest(0, floor(n / 2 - 4 * sqrt(n)))::bigint;

-- The largest k for which the k-th smallest of n values is above the true median with at most this chance.
-- The chances are added up until they pass `tail`. From then on `total` is how many that took, so at least 1.
create macro median_bound_rank(n, tail) as fewest_heads(n) - 1 + list_reduce(
    chances_of_heads(n, fewest_heads(n)),
    lambda total, chance, i: case when total >= 1 then total when total + chance > tail then i else total + chance end,
    0::double
)::bigint;

-- A negative rank counts from the largest.
create macro ranked_value(x, rank) as list_sort(list(x) filter (x is not null))[nullif(rank, 0)];

-- Two order statistics that hold the median whatever the distribution. Null for too few values.
create macro median_bounds(x, tail) as {
    'low': ranked_value(x, median_bound_rank(count(x), tail)),
    'high': ranked_value(x, -median_bound_rank(count(x), tail))
};

create macro median_low(x) as ranked_value(x, median_bound_rank(count(x), 0.025));

create macro median_high(x) as ranked_value(x, -median_bound_rank(count(x), 0.025));

-- Two independent intervals of this tail both hold 95 % of the time.
create macro paired_tail() as (1 - sqrt(0.95)) / 2;

create macro wilson_bound(hits, n, z) as round(
    ratio(hits + z * z / 2 + z * sqrt(ratio(hits * (n - hits), n) + z * z / 4), n + z * z), 12
) + 0.0;

create macro wilson_low(hits, n) as wilson_bound(hits, n, -1.959963984540054::double);

create macro wilson_high(hits, n) as wilson_bound(hits, n, 1.959963984540054::double);

-- Each group's mean stands for all its jobs. Boots are the dear ones, so a mean that lacks a group of them is withheld.
create macro pooled_mean(mean, n_jobs, start_kind) as case
    when how_many(mean is null and start_kind = 'boot') = 0 and sum(if(mean is null, 0, n_jobs)) >= 0.9 * sum(n_jobs)
        then round(rate_where_known(mean * n_jobs, n_jobs), 9)
end;
