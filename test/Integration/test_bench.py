"""The benchmark's programs, and how it keeps, checks and shows results. Nothing is timed."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT, output_of

BENCH = ROOT / "bench"
SVG = "{http://www.w3.org/2000/svg}"


def measured(*rates):
    return {
        "version": "1.0",
        "setting": "defaults",
        "rates": rates,
        "cpu_seconds_per_sample": 0.002,
        "peak_bytes": 150e6,
        "first_batch_seconds": 0.04,
    }


def result(failures=(), **loaders):
    return {"machine": "2 cores of <A & B>, 8 GiB", "loaders": loaders, "failures": failures}


RESULTS = {
    "photos": result(
        ["grain"],
        pipec=measured(1000, 3000, 9000),
        pytorch=measured(500),
        dali=measured(750),
        ffcv=measured(1500),
    ),
    "csv": result(pipec=measured(8e6), tensorflow=measured(4e5)),
}


def report(folder, workloads, *options, version=1, status=0):
    path = folder / "results.json"
    path.write_text(json.dumps({"format": version, "workloads": workloads}))
    return output_of(BENCH / "report.sh", path, *options, status=status)


@pytest.mark.parametrize("program", sorted(BENCH.glob("pipelines/*.pipe")), ids=lambda p: p.stem)
def test_a_program_compiles(pipec, program):
    warnings = re.findall("warning: .*", pipec("build", program, "-o", "out.so").stderr)
    assert [text for text in warnings if "this cache follows the random map" not in text] == []


def test_each_workload_names_a_pipeline():
    listing = "from workloads import *\nfor w in WORKLOADS.values(): print(w.program, w.pipeline)"
    lines = subprocess.check_output([sys.executable, "-Bc", listing], cwd=BENCH, text=True)
    assert lines
    for program, pipeline in map(str.split, lines.splitlines()):
        assert f"pipeline {pipeline}(" in (BENCH / "pipelines" / program).read_text()


def test_the_ratio_is_of_medians_and_to_the_fastest_main_peer(tmp_path):
    tables = report(tmp_path, RESULTS)
    assert "| photos | 3,000 | DALI | 750 | **4.00** | 2 | FFCV 2.00 |" in tables
    assert "| photos | pipec | 3,000 | 1,000 to 9,000 | 2,000 | 150 | 40.0 | defaults |" in tables
    assert "Grain failed on photos" in tables


def test_the_chart_has_a_bar_to_scale_for_each_loader_of_a_headline(tmp_path):
    report(tmp_path, RESULTS)
    chart = ElementTree.parse(tmp_path / "results.svg")
    _, *bars = (float(shape.get("width")) for shape in chart.iter(f"{SVG}rect"))
    assert [bars[0] / bar for bar in bars] == pytest.approx([1, 2, 4, 6])
    words = [text.text for text in chart.iter(f"{SVG}text")]
    assert "2.00 times FFCV, the fastest peer" in words
    assert "On 2 cores of <A & B>." in words
    assert "csv" not in words


def test_results_that_cannot_be_shown_are_refused(tmp_path):
    assert "has format 2, not 1" in report(tmp_path, RESULTS, version=2, status=1)
    assert "cannot read results" in report(tmp_path, {"photos": {}}, status=1)
    variants = {"csv": RESULTS["csv"]}
    assert "no headline" in report(tmp_path, variants, "--chart", tmp_path / "a.svg", status=1)


def test_a_run_replaces_only_its_own_workloads(tmp_path):
    report(tmp_path, RESULTS | {"increment": RESULTS["csv"]})
    path = tmp_path / "results.json"
    choice = ["--workloads", "increment", "--loaders", "pipec", "--epochs", "1"]
    output_of(BENCH / "run.sh", "--build-dir", BUILD, *choice, "--output", path)
    saved = json.loads(path.read_text())["workloads"]
    assert list(saved) == ["photos", "increment", "csv"]
    assert list(saved["increment"]["loaders"]) == ["pipec"]
    assert saved["photos"]["loaders"]["pipec"]["rates"] == [1000, 3000, 9000]
