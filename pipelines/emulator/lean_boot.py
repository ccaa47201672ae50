"""The boot of a small engine that compiles nothing and reports its own timeline."""

from pipelines.emulator.boot import Boot


def plan_lean_boot(boot: Boot, *, must_fail: bool) -> None:
    def mark(name: str, phase: str | None, seconds: float) -> None:
        boot.spend(phase, seconds)
        boot.marks[name] = round(boot.now, 6)

    setup = boot.setup
    mark("container_start", None, 0)
    mark("worker_start", None, boot.draw(0.2))
    mark("worker_main", None, boot.draw(0.4))
    mark("serve_spawned", None, 0.01)
    boot.say(f"[worker] starting the engine for {setup.model}")
    boot.spend("process_start", boot.draw(1.2))
    source = boot.weights_source()
    if source == "hub":
        mark("weights_downloaded", "weights_download", boot.draw_download() * 0.7)
    boot.spend("weights_load", boot.draw(setup.weights_gib * (0.5 if source == "volume" else 0.17), 0.25))
    if must_fail or setup.weights_gib > setup.gpu_memory_gb * 0.9:
        boot.say("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.16 GiB.")
        boot.failure = "engine"
        return
    mark("engine_boot", "graph_capture", boot.draw(2.5))
    boot.say("[boot] " + ", ".join(f"{phase} {seconds:.2f} s" for phase, seconds in boot.phases.items()))
    mark("serve_healthy", "api_server", boot.draw(0.5))
    mark("sdk_ready", None, 0.004)
