create macro seconds_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 1e6;

create macro plus_seconds(instant, seconds) as make_timestamptz(epoch_us(instant) + round(seconds * 1e6)::bigint);

-- A sender's clock, often cut to whole seconds, was seen up to 1.8 s behind the worker's.
create macro clock_slack_s() as 2.0;

-- Unlike greatest(0, …), this keeps a null.
create macro at_least_zero(seconds) as case when seconds < 0 then 0 else seconds end;

create macro day_of(instant) as make_timestamp(epoch_us(instant))::date;
