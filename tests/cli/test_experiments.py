import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facefactor.cli import main
from facefactor.datasets import make_faces


@pytest.fixture(autouse=True)
def faces(tmp_path, monkeypatch):
    """Work in a folder that holds faces/p0/0.png to faces/p5/2.png."""
    monkeypatch.chdir(tmp_path)
    for i, (image, person) in enumerate(zip(*make_faces(6, 3, light=2, pose=3), strict=True)):
        Path(f"faces/p{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"faces/p{person}/{i % 3}.png")


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_demo():
    text = run("demo").stdout
    assert all(words in text for words in ("synthetic", "facefactor enroll", "facefactor identify"))
    assert min(map(int, re.findall(r"(\d+)%", text))) > 30  # chance is 3%
    assert np.asarray(Image.open("facefactor-demo.png")).std() > 30


def test_evaluate_gives_the_same_figures_in_each_form():
    command = "evaluate faces --method pca=3 --method 2dfa --components 2-3 --strangers 0.3"
    results = json.loads(run(f"{command} --json").stdout)["results"]
    rows = list(csv.DictReader(run(f"{command} --csv").stdout.splitlines()))
    table = run(command).stdout
    assert [(r["method"], r["components"]) for r in results] == [
        ("pca", 3),
        ("2dfa", 2),
        ("2dfa", 3),
    ]
    for result, row in zip(results, rows, strict=True):
        assert float(row["rank1"]) == result["rank1"] == result["cmc"][0]
        assert f"{result['rank1']:.2%}" in table


def test_evaluate_goes_on_past_a_bad_file():
    Path("faces/p0/broken.png").touch()
    result = run(
        "evaluate faces --gallery 0.png --method sklearn.svm:SVC --report a.html", status=1
    )
    assert "enrols 6 and probes with 12" in result.stdout
    assert "broken.png" in result.stderr
    assert "broken.png" in Path("a.html").read_text(encoding="utf-8")


def test_a_study_with_a_method_from_the_current_folder():
    Path("own_method.py").write_text("def top(images):\n    return images[:, :56, :]\n")
    command = (
        "evaluate faces --method own_method.py:top --method lda --train 0.5 --by '{photo}.png'"
    )
    found = json.loads(run(f"{command} --json --figures out").stdout)
    assert "Training set: 9 images of 3 classes" in found["data"]
    assert [list(result["by"]) for result in found["results"]] == [["0", "1", "2"]] * 2
    assert {file.name for file in Path("out").iterdir()} == {"cmc.pdf", "roc.pdf", "conditions.pdf"}
    assert Path("out/roc.pdf").read_bytes().startswith(b"%PDF")
    assert r"own\_method.py:top & " in run(f"{command} --latex").stdout
    assert "rank1[2]" in run(f"{command} --csv").stdout


def test_a_study_of_the_baselines_with_m_chosen_on_the_training_people():
    methods = "--method 2dfa=1-3 --method lda --method src --method esrc --method crc"
    command = f"evaluate faces {methods} --train 0.67 --choose-m --distance 2dfa=yang"
    results = json.loads(run(f"{command} --json").stdout)["results"]
    assert [r["m_chosen_on"] for r in results] == ["training", *[None] * 4]
    assert [r["distance"] for r in results] == ["yang", "cosine", *[None] * 3]
    text = " ".join(run(command).stdout.split())
    assert "used to fit 2dfa, lda, esrc; not used by src, crc." in text
    assert "m was chosen on the training people for 2dfa." in text
    assert "†" not in text


def test_detect_serves_every_method(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEFACTOR_MODELS", str(tmp_path))  # so that nothing is fetched
    for i, image in enumerate(make_faces(6, 3, light=0.1, pose=0.1, occlusion=0)[0]):
        scene = np.pad(image, [(40 + i, 60 - i), (60, 60)], constant_values=110)
        Image.fromarray(scene).save(f"faces/p{i // 3}/{i % 3}.png")
    Path("pairs.txt").write_text("".join(f"p{i} 0 1\np{i} 0 p{i + 1} 2\n" for i in range(5)))
    for options in "--detect --folds 1 --train faces", "--pairs pairs.txt":
        result = run(f"evaluate faces --method 2dfa --method gallery-2dfa {options} --json")
        found = json.loads(result.stdout)
        assert "the same faces, found and aligned by Haar" in found["data"]
        assert found["results"][0]["template_bytes"] == 112 * 2 * 4
        assert "cut" not in result.stderr
    run("explore faces --detect --report a.html --components 2 --shape 28x23")
    assert "18 images of 28 rows" in Path("a.html").read_text(encoding="utf-8")


def test_pairs_report_their_accuracy_and_what_is_missing():
    lines = (f"p{i} 0 1\np{i} 0 p{(i + 1) % 6} 2\n" for i in range(7))
    Path("pairs.txt").write_text("".join(lines))
    command = "evaluate faces --pairs pairs.txt --method 2dfa --by '{photo}.png'"
    found = json.loads(run(f"{command} --json --predictions a.csv --report a.html").stdout)
    assert (found["pairs"], found["pairs_left_out"], found["photos_missing"]) == (12, 2, 2)
    assert found["accuracy"] == np.mean(found["results"][0]["fold_accuracy"])
    assert len(Path("a.csv").read_text().splitlines()) == 13
    assert all(words in run(command).stdout for words in ("p6_0000", "0 and 2", "Accuracy"))


def test_a_report_is_written_though_nobody_reads_the_output():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "facefactor", "evaluate", "faces", "--method", "lbph"]
    subprocess.run([*command, "--report", "a.html"], stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert "lbph" in Path("a.html").read_text(encoding="utf-8")


def test_names_stay_text_in_the_terminal():
    names = ["<b>x</b>", "=1+1", "[red]\x1b[2J"]
    rows = (f"faces/p{person}/{k}.png,{names[k]}\n" for person in range(6) for k in range(3))
    Path("list.csv").write_text("".join(rows))
    text = run("evaluate list.csv").stdout
    assert all(name in text for name in [*names[:2], r"[red]\x1b[2J"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate nowhere", "nowhere: no such"),
        ("evaluate faces --components 5-2", "counts of components"),
        ("evaluate faces --components 2-3 --choose-m", "needs --train"),
        ("evaluate faces --distance cosine --distance pca=yang", "one --distance for all"),
        ("evaluate faces --gallery 0.png --random 2", "either"),
        ("evaluate faces --pairs a.txt --random 2", "takes no --random"),
        ("evaluate faces --train 0.9", "two to tell apart"),
        ("evaluate faces --method nowhere.py:it", "Cannot load nowhere.py:it"),
        ("evaluate faces --shape 92", "112x92"),
        ("evaluate faces --report nowhere/a.html", "no folder"),
        ("explore faces --report faces/p0/0.png", "ends in .html"),
        ("similar faces nowhere.png", "nowhere.png"),
        ("similar faces faces/p0/0.png --components 93", "92 columns"),
        ("similar faces faces/p0/0.png --sheet faces/p0/0.png", "overwrite"),
    ],
)
def test_wrong_usage_is_explained(command, cause):
    assert cause in run(command, status=2).stderr


def test_reproduce_says_when_the_faces_are_not_the_papers():
    text = " ".join(run("reproduce faces --report a.html").stdout.split())
    assert all(words in text for words in ("not comparable", "76.92", "p over people"))
    assert "The paper's own test is a paired t-test over folds" in text
    assert "Figure 1" in Path("a.html").read_text(encoding="utf-8")


def test_explore():
    run("explore faces --report a.html --components 2 --shape 28x23 --rotation promax")
    assert "18 images of 28 rows" in Path("a.html").read_text(encoding="utf-8")


def test_similar_finds_a_resized_copy_first():
    Image.open("faces/p4/1.png").resize((184, 224)).convert("RGB").save("query.jpg")
    result = run("similar faces query.jpg nowhere.png --top 3 --json --sheet a.png", status=1)
    hits = json.loads(result.stdout)["similar"]
    assert (len(hits), hits[0]["image"], hits[0]["label"]) == (3, "p4/1.png", "p4")
    assert np.asarray(Image.open("a.png")).std() > 30
