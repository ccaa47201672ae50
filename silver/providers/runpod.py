"""Runpod's terms for serverless endpoints."""

from silver.providers.terms import Terms

RUNPOD = Terms(
    provider="runpod",
    title="Runpod",
    pools={
        "AMPERE_16": (
            "NVIDIA RTX A4000",
            "NVIDIA RTX A4500",
            "NVIDIA RTX 2000 Ada Generation",
            "NVIDIA RTX 4000 Ada Generation",
        ),
        "AMPERE_24": (
            "NVIDIA GeForce RTX 3090",
            "NVIDIA RTX A5000",
            "NVIDIA RTX PRO 6000 MIG 24GB",
            "NVIDIA L4",
        ),
        "ADA_24": ("NVIDIA GeForce RTX 4090",),
        "ADA_32_PRO": ("NVIDIA GeForce RTX 5090",),
        "AMPERE_48": ("NVIDIA RTX A6000", "NVIDIA A40"),
        "ADA_48_PRO": (
            "NVIDIA RTX 6000 Ada Generation",
            "NVIDIA RTX PRO 6000 MIG 48GB",
            "NVIDIA L40",
            "NVIDIA L40S",
        ),
        "AMPERE_80": ("NVIDIA A100 80GB PCIe", "NVIDIA A100-SXM4-80GB", "NVIDIA A100"),
        "ADA_80_PRO": ("NVIDIA H100 PCIe", "NVIDIA H100 NVL", "NVIDIA H100 80GB HBM3", "NVIDIA H100"),
        "BLACKWELL_96": (
            "NVIDIA RTX PRO 6000 Blackwell Server Edition",
            "NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
            "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
            "NVIDIA RTX PRO 6000",
        ),
        # Runpod names no pool for the B300 or the H200 NVL. A polled catalog can.
        "HOPPER_141": ("NVIDIA H200",),
        "BLACKWELL_180": ("NVIDIA B200",),
    },
    billing_increment_s=1,
    # Bills were seen to lag their hour's end by up to 116 minutes.
    bill_settles_after_s=3 * 3600,
    idle_timeout_s=5.0,
    max_workers=3,
    queue_delay_s=4.0,
    volume_path="/runpod-volume",
    min_workers_setting="workers.min",
    min_cuda_setting="minCudaVersion",
    concurrency_setting="MAX_CONCURRENCY",
    stock_concurrency={"worker-vllm": 30, "worker-v1-vllm": 30},
    cached_model_setting="Make it the endpoint's cached model, in Runpod's console or with "
    "runpodctl serverless create --model-reference",
)
