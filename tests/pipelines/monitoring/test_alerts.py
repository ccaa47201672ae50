import pytest

from bronze.errors import ColdstartError
from pipelines.monitoring.alerts import STATE_KEY, URL_VARIABLE, send_alerts
from pipelines.monitoring.findings import Finding

SLOW = Finding("objective", "breached", "slow", "p95")
QUICK = Finding("objective", "met", "quick", "p95")
BLIND = Finding("objective", "unknown", "no requests", "p95")
LOOP = Finding("crash_loop", "breached", "loop", "loop")
STOPPED = Finding("watcher", "breached", "stopped", "watcher")
RUNNING = Finding("watcher", "met", "running", "watcher")
STALE = Finding("data", "unknown", "stale", "data")


@pytest.mark.parametrize(
    ("checks", "told"),
    [
        (
            [[QUICK], [SLOW], [SLOW], [QUICK], [QUICK], [SLOW]],
            ["Breach: slow", "Resolved: quick", "Breach: slow"],
        ),
        ([[SLOW], [BLIND], [SLOW], [QUICK]], ["Breach: slow", "Resolved: quick"]),
        ([[BLIND], [BLIND], [SLOW]], ["Cannot tell: no requests", "Breach: slow"]),
        ([[SLOW, QUICK], [SLOW, QUICK]], ["Breach: slow"]),
        ([[SLOW], []], ["Breach: slow", "No longer checked. It was: slow"]),
        ([[SLOW], [STALE], [SLOW]], ["Breach: slow", "Cannot tell: stale", "Resolved. It was: stale"]),
        (
            [[LOOP, RUNNING], [STOPPED], [LOOP, RUNNING], [RUNNING]],
            ["Breach: loop", "Breach: stopped", "Resolved: running", "Resolved. It was: loop"],
        ),
    ],
)
def test_a_breach_is_told_once_when_it_begins_and_once_when_it_is_seen_to_end(lake, webhook, checks, told):
    assert sum(send_alerts(lake, findings, webhook.url)[0] for findings in checks) == len(told)
    assert webhook.texts == told


@pytest.mark.parametrize("status", [500, 429, 404, 307])
def test_a_failed_delivery_is_tried_again_even_if_the_breach_is_over(lake, webhook, status):
    webhook.status = status
    for findings, n_kept in (([SLOW], 1), ([SLOW], 1), ([QUICK], 2)):
        fault = f"The webhook answered {status}. Messages kept for the next check: {n_kept}."
        assert send_alerts(lake, findings, webhook.url) == (0, fault)
    webhook.status = 200
    assert [send_alerts(lake, [QUICK], webhook.url) for _ in range(2)] == [(2, None), (0, None)]
    assert webhook.texts == ["Breach: slow", "Resolved: quick"]


def test_the_url_is_in_no_error_and_no_file(lake, webhook, coldstart):
    webhook.shutdown()
    webhook.server_close()
    _, fault = send_alerts(lake, [SLOW], webhook.url)
    assert "could not be reached" in fault
    refused = coldstart("check", env={URL_VARIABLE: webhook.url.removeprefix("http://")}, exit_code=2).output
    assert URL_VARIABLE in refused
    assert webhook.secret not in fault + refused + lake.storage.get(STATE_KEY).decode()


def test_a_name_cannot_mention_a_channel(lake, webhook):
    send_alerts(lake, [Finding("objective", "breached", "<!channel> & co", "k")], webhook.url)
    assert webhook.texts == ["Breach: &lt;!channel&gt; &amp; co"]


def test_a_damaged_record_of_alerts_is_named(lake, webhook):
    lake.storage.put(STATE_KEY, b"{")
    with pytest.raises(ColdstartError, match=r"alerts/state\.json .* is damaged"):
        send_alerts(lake, [SLOW], webhook.url)
