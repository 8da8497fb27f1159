"""Jobs that are spread over several processes: by `--shard auto`, and on Ray."""

import json
import os
import subprocess

import pytest
from chats import ROOT
from pdfs import write_pdf
from serving import noise

ASK = ["-p", "What is this?", "--max-tokens", "6"]


@pytest.fixture
def scans(user):
    (user.home / "scans").mkdir()
    for number in range(7):
        (user.home / f"scans/{number}.png").write_bytes(noise(number, 64, 64))
    (user.home / os.fsdecode(b"scans/caf\xe9.png")).write_bytes(noise(9, 64, 64))
    write_pdf(user.home / "scans/report.pdf", 4)
    return "scans"


def results_in(*files):
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert len({line["id"] for line in lines}) == len(lines)
    return {line["id"]: line for line in lines}


def array_task(number, first, last, **more):
    fields = {"ID": number, "MIN": first, "MAX": last, "COUNT": last - first + 1} | more
    return {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in fields.items()} | {"SLURM_PROCID": "0"}


@pytest.mark.parametrize("first", [0, 1])
def test_a_slurm_array_divides_the_job(user, tiny_vl, scans, first):
    user.run("batch", tiny_vl, scans, *ASK, "-o", "whole.jsonl")
    for number in range(first, first + 3):
        user.run(
            "batch",
            tiny_vl,
            scans,
            *ASK,
            "--shard",
            "auto",
            "-o",
            "out.jsonl",
            env=array_task(number, first, first + 2),
        )
    parts = [user.home / f"out-{number}-of-3.jsonl" for number in range(first, first + 3)]
    assert results_in(*parts) == results_in(user.home / "whole.jsonl")
    assert "0 are left" in user.run("batch", tiny_vl, scans, *ASK, "--shard", "2/3", "-o", "out-2-of-3.jsonl").stderr
    user.run(
        "batch", tiny_vl, scans, *ASK, "--shard", "auto", "-o", "part02.jsonl", env=array_task(2, first, first + 2)
    )
    assert results_in(user.home / "part02.jsonl") == results_in(user.home / "out-2-of-3.jsonl")


def test_each_of_mpiruns_processes_runs_the_whole_model(user, tiny_vl, scans):
    (user.home / "scans/broken.png").write_bytes(noise(0)[:99])
    assert user.attempt("batch", tiny_vl, scans, *ASK, "-o", "whole.jsonl").returncode == 1
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:2", "-n", "2", user.program]
    done = subprocess.run(
        [*mpirun, "batch", tiny_vl, scans, *ASK, "--shard", "auto", "-o", "out.jsonl"],
        env=user.environment,
        cwd=user.home,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "broken.png" in done.stderr, done.stderr
    assert results_in(*user.home.glob("out-[01]-of-2.jsonl")) == results_in(user.home / "whole.jsonl")


@pytest.mark.parametrize(
    "env, options, cause",
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, [], "finds neither"),
        (array_task(3, 3, 7), [], "without gaps"),
        (array_task(1, 1, 7, COUNT=2), [], "without gaps"),
        (array_task(1, 0, 1), ["--csv", "all.csv"], "foveal export"),
        (array_task("one", 0, 1), [], "SLURM_ARRAY_TASK_ID"),
    ],
)
def test_a_part_that_is_in_doubt_is_refused(user, tiny_vl, scans, env, options, cause):
    assert cause in user.error(
        2, "batch", tiny_vl, scans, *ASK, "--shard", "auto", "-o", "out.jsonl", *options, env=env
    )


def on_ray(user, *words):
    """In a network namespace that has only its own loopback."""
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    variables = {"PYTHONPATH": str(user.program.parent / "python"), "RAY_USAGE_STATS_ENABLED": "0"}
    command = [*isolated, ROOT / "build/ray-venv/bin/python", *words]
    return subprocess.run(
        command, env=user.environment | variables, cwd=user.home, capture_output=True, text=True, timeout=300
    )


@pytest.mark.slow
@pytest.mark.parametrize("victim, times", [("actor", 1), ("engine", 1), ("actor", 4)])
def test_a_job_on_ray_outlives_its_workers(user, tiny_vl, scans, victim, times):
    write_pdf(user.home / "scans/long.pdf", 150)
    job = ["batch", tiny_vl, scans, "-p", "What is this?", "--max-tokens", "60", "--temperature", "0.8", "--seed", "1"]
    user.run(*job, "-o", "whole.jsonl", "--csv", "whole.csv")
    done = on_ray(user, ROOT / "tests/tools/ray_driver.py", victim, str(times), *job, "-o", "ray.jsonl")
    assert done.returncode == 0, done.stderr
    assert 0 < int(done.stdout.partition("killed after ")[2].split()[0]) < 120
    assert done.stdout.count("killed after") == times
    assert (user.home / "ray.jsonl").read_text() == (user.home / "whole.jsonl").read_text()
    user.run("export", "ray.jsonl", "--csv", "ray.csv")
    assert (user.home / "ray.csv").read_bytes() == (user.home / "whole.csv").read_bytes()


@pytest.mark.slow
def test_a_broken_file_on_ray_fails_alone(user, tiny_vl, scans):
    (user.home / "scans/broken.png").write_bytes(noise(0)[:99])
    (user.home / "scans/broken.pdf").write_bytes(b"%PDF-1.7\n")
    job = ["batch", tiny_vl, scans, *ASK]
    assert user.attempt(*job, "-o", "whole.jsonl").returncode == 1
    done = on_ray(user, "-m", "foveal.ray", *job, "-o", "ray.jsonl")
    assert done.returncode == 1 and "broken.png" in done.stderr and "broken.pdf" in done.stderr, done.stderr
    assert results_in(user.home / "ray.jsonl") == results_in(user.home / "whole.jsonl")


@pytest.mark.slow
def test_a_job_on_ray_resumes_and_names_its_faults(user, tiny_vl, scans):
    job = ["ocr", tiny_vl, scans, "--max-tokens", "6"]
    user.run(*job, "-o", "whole")
    user.run(*job, "--pages", "2", "-o", "ray")
    done = on_ray(user, "-m", "foveal.ray", *job, "-o", "ray")
    assert done.returncode == 0 and "12 pages, of which 3 are left" in done.stderr, done.stderr
    assert (user.home / "ray/report.md").read_text() == (user.home / "whole/report.md").read_text()
    assert "Ray" not in on_ray(user, "-m", "foveal.ray", *job, "-o", "ray").stderr

    failed = on_ray(user, "-m", "foveal.ray", "batch", "./nowhere", scans, *ASK, "-o", "none.jsonl")
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert failed.stderr.splitlines()[-1].startswith("foveal: a worker failed: ") and "nowhere" in failed.stderr
