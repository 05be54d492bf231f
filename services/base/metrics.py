"""What a worker counts for Prometheus. No label names a workspace or a person, so the series stay few."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

requests = Counter("tradehall_requests", "HTTP requests answered.", ["route", "method", "status"])
request_seconds = Histogram("tradehall_request_seconds", "Time until a response begins.", ["route"], buckets=_BUCKETS)
calls = Counter("tradehall_calls", "Tool calls, by `ok` or the refusal's code.", ["tool", "channel", "outcome"])
call_seconds = Histogram("tradehall_call_seconds", "Time that a tool call took.", ["tool"], buckets=_BUCKETS)
jobs = Counter("tradehall_jobs", "Attempts at jobs and schedules.", ["kind", "outcome"])
job_seconds = Histogram("tradehall_job_seconds", "Time that a job or schedule took.", ["kind"], buckets=_BUCKETS)
mail_recipients = Counter("tradehall_mail_recipients", "The mail server's answers, one for each recipient.", ["status"])
counted_alone = Counter("tradehall_rate_checks_without_valkey", "Rate checks that a worker made on its own count.")

connections = Gauge(
    "tradehall_database_connections",
    "Places in the pools, and who waits for one.",
    ["state"],
    multiprocess_mode="livesum",
)
queues = Gauge(
    "tradehall_queued", "Work that waits, in the whole installation.", ["queue"], multiprocess_mode="livemax"
)
job_delay = Gauge("tradehall_job_delay_seconds", "How long the oldest due job has waited.", multiprocess_mode="livemax")
memory = Gauge("tradehall_worker_memory_bytes", "A worker's resident memory.", ["role"], multiprocess_mode="livemax")
starts = Counter("tradehall_worker_starts", "Workers started, the first included.", ["role"])

# Every call uses these four, and the library checks the labels and takes a lock on each look-up.
requests_by, request_seconds_by = cache(requests.labels), cache(request_seconds.labels)
calls_by, call_seconds_by = cache(calls.labels), cache(call_seconds.labels)
