-- Which workloads load in their first job, and for how long?
select workload_number(estimates) as workload, excess_s, later_job_p10_s
from gold.first_job_excess as estimates
where is_clear
