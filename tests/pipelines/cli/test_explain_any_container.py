import json

from tests.silver.logs.given import bare, sdk, system, text_of


def handler(t, load_s=4, error=None):
    lines = [
        system(t, "start container for acme/paint:1: begin"),
        bare(t + 1, "== CUDA =="),
        bare(t + 2, "importing torch"),
        bare(t + 22, "torch is imported"),
    ]
    if error:
        return [*lines, bare(t + 23, "Traceback (most recent call last):"), bare(t + 23, error)]
    end = t + 22 + load_s
    bar = (
        f"Loading checkpoint shards: 100%|##########| 2/2 [{load_s // 60:02}:{load_s % 60:02}<00:00,  1s/it]"
    )
    return [*lines, bare(end, bar), bare(end, "--- Starting Serverless Worker |  Version 1.7.9 ---")]


def explained(coldstart, tmp_path, lines, *options):
    (tmp_path / "a.log").write_text(text_of(lines, "api"), encoding="utf-8")
    return " ".join(coldstart("explain", "a.log", *options).stdout.split())


def test_a_silence_is_shown_between_its_lines_and_a_first_job_with_its_loading(coldstart, tmp_path):
    jobs = [
        sdk(30, "Started.", "one"),
        bare(75, "Loading pipeline components...: 100%|#######| 7/7 [00:40<00:00,  5.71s/it]"),
        sdk(80, "Finished.", "one"),
        sdk(90, "Started.", "two"),
        sdk(95, "Finished.", "two"),
    ]
    told = explained(coldstart, tmp_path, handler(0) + jobs)
    assert "Ready in 25.0 s, then at least 40.0 s of loading in its first job" in told
    assert "20.0 s after line 3: importing torch until line 4: torch is imported" in told
    assert "first job 50.0 s, of which lines show 40.0 s of loading" in told
    assert "second job 5.0 s. Jobs differ" in told


def test_a_boot_far_from_the_same_worker_s_others_is_named(coldstart, tmp_path):
    lines = handler(0, load_s=150) + handler(1000, load_s=2)
    assert explained(coldstart, tmp_path, lines).count("took 150.0 s, against 2.0 s in one other boot") == 1
    slow, usual = json.loads(coldstart("explain", "--json", "a.log").stdout)
    assert slow["outlier"] == {"phase": "weights_load", "seconds": 150, "others_s": 2, "n_others": 1}
    assert usual["outlier"] is None


def test_many_boots_are_summed_up(coldstart, tmp_path):
    loads = [2, 3, 90, 5, 4]
    errors = ["KeyError: 'MODEL'"] + [f"OSError: no file /tmp/part-{n}" for n in range(3)]
    lines = [line for n, load_s in enumerate(loads) for line in handler(200 * n, load_s)]
    lines += [line for n, error in enumerate(errors) for line in handler(1000 + 200 * n, error=error)]

    told = explained(coldstart, tmp_path, lines, "--html", "page.html")

    assert told.startswith(
        "9 boots: 5 ready, 4 failed Failures by cause 3 boots exception. The first ends in: OSE"
    )
    assert "1 boot exception. It ends in: KeyError: 'MODEL'" in told
    assert "median 25.0 s, from 23.0 to 111.0 s (5 timed)" in told
    assert "Outliers boot 3 weights_load took 90.0 s, against a median 3.5 s in 4 other boots." in told
    assert [heading[:6] for heading in told.split("Boot ")[1:]] == ["5 of 9", "7 of 9"]
    assert told.endswith("--all shows the other 7.")
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<article>") == 2
    assert explained(coldstart, tmp_path, lines, "--all").count(" of 9") == 9
