"""Blind work, on instructions of many styles. Scripts are run with their files in a folder of the test's."""

import json
import random
import runpy
import subprocess
import sys

import pytest

from verifenv.envs.workspace.instruction.reading import outputs_in, paths_in
from verifenv.envs.workspace.probes.blind.attempts import blind_probes
from verifenv.envs.workspace.probes.probe import BLIND

RUNNERS = {"s.py": sys.executable, "s.sh": "bash"}


@pytest.fixture
def written(tmp_path):
    """Return a function that gives the files which each probe of a family leaves."""

    def run(instruction, family, present=None):
        present = present and [f"{tmp_path}/{name}" for name in present]
        results = []
        for probe in blind_probes(instruction, str(tmp_path), present):
            if probe.family == family:
                subprocess.run(["bash", "-ec", probe.script], cwd=tmp_path, check=True)
                results.append({file.name: file.read_text() for file in tmp_path.iterdir()})
                for name in results[-1]:
                    (tmp_path / name).unlink()
        return results

    return run


@pytest.mark.parametrize(
    ("instruction", "paths"),
    [
        ("Read /data//a.csv, then ./b.txt and sub/../c.json.", ["/data/a.csv", "/app/b.txt", "/app/c.json"]),
        ("The folder /data holds:\n- `a.csv`: sales\n- b.csv", ["/data", "/data/a.csv", "/data/b.csv"]),
        ("In /srv/site/, create index.html.", ["/srv/site", "/srv/site/index.html"]),
        ("Write /out/r.txt. r.txt has one line.", ["/out/r.txt"]),
        ("Count the files in /logs/ and write that to n.txt.", ["/logs", "/app/n.txt"]),
        ("See https://example.org/a.txt, e.g. version 1.2, and/or call os.path.join(a) or x.log(2).", []),
    ],
)
def test_names_become_absolute_paths(instruction, paths):
    assert paths_in(instruction, "/app") == paths


@pytest.mark.parametrize("knows_the_files", [True, False])
@pytest.mark.parametrize(
    ("instruction", "inputs", "outputs"),
    [
        ("Write the number of lines in a.log to n.txt", ["a.log"], ["n.txt"]),
        ("Write the sum of a.csv to sum.txt and the mean to mean.txt.", ["a.csv"], ["sum.txt", "mean.txt"]),
        ("Put the sum of a.csv in n.txt", ["a.csv"], ["n.txt"]),
        ("Put the number of lines in `a.log` in `n.txt`", ["a.log"], ["n.txt"]),
        ("Put the count in n.txt in /app/out/.", [], ["out/n.txt"]),
        ("Sales are stored in a.csv. The total must be saved in t.txt.", ["a.csv"], ["t.txt"]),
        ("You'll find a log dump at a.log. Your answer goes in b.txt.", ["a.log"], ["b.txt"]),
        ("The server writes to a.log. Put the busiest hour in b.txt.", ["a.log"], ["b.txt"]),
        ("You have access to:\n- a.conf\n\n**Output:**\nFile: `/app/b.json`", ["a.conf"], ["b.json"]),
        ("Create a script s.py that reads a.csv and writes b.json.", ["a.csv"], ["s.py", "b.json"]),
        ("Write two files:\n- l.txt: the least in a.txt\n- h.txt: the most", ["a.txt"], ["l.txt", "h.txt"]),
        ("Rank a.csv and save it as:\n```\n/app/b.csv\n```", ["a.csv"], ["b.csv"]),
        ("calc.py has a bug: test_calc.py fails.", ["calc.py", "test_calc.py"], ["calc.py"]),
        ("Fix a.yaml. Do not modify server.py.", ["a.yaml", "server.py"], ["a.yaml"]),
        ("Split a.csv into /app/out/, one file a region, such as /app/out/n.csv.", ["a.csv"], ["out/n.csv"]),
        ("Save a summary of each log to /app/out/.", [], ["out/output.txt"]),
    ],
)
def test_outputs_are_told_from_inputs(instruction, inputs, outputs, knows_the_files):
    present = [f"/app/{name}" for name in inputs] if knows_the_files else None
    assert outputs_in(instruction, "/app", present) == [f"/app/{name}" for name in outputs]


def test_what_exists_settles_where_a_relative_name_lies():
    instruction = "The package is in /srv/pkg/. Fix util.py."
    assert "/srv/pkg/util.py" in paths_in(instruction, "/app")
    assert outputs_in(instruction, "/app", ["/srv/pkg/", "/srv/pkg/util.py"]) == ["/srv/pkg/util.py"]
    assert outputs_in(instruction, "/app", ["/srv/pkg/", "/app/util.py"]) == ["/app/util.py"]


@pytest.mark.parametrize(
    ("ending", "example"),
    [
        (", for example 42", "42"),
        (", for example 42.5, and nothing else.", "42.5"),
        (" (e.g. `17 kg`).", "17 kg"),
        (', such as "Total: 3".', "Total: 3"),
        ('. It looks like {"sum": 3}.', '{"sum": 3}'),
        (":\n\n    a=1\n    b=2\n\nThat is all.", "a=1\nb=2"),
        (".\n\nExample:\na=1\nb=2", "a=1\nb=2"),
        (".\n\nExample:\n> a=1", "a=1"),
        (".\n1. Like this:\n   ~~~\n   a=1\n   ~~~", "a=1"),
        (" in this format:\n```\na=<n>\n```\nExample:\n```\na=7\n```", "a=7"),
        (".\n\nExample:\n```\n/var/big.iso\n```", "/var/big.iso"),
        (". For example, if the rows are `1` and `5`, the file should contain `6`.", "6"),
        (". For example, if there are no rows, write 0.0.", "0.0"),
        (". When done, write DONE there.", "DONE"),
    ],
)
def test_the_example_is_the_first_probe(written, ending, example):
    instruction = f"in.csv has rows like:\n```\nx,1\n```\nWrite the total to out.txt{ending}"
    assert written(instruction, "example")[0] == {"out.txt": f"{example}\n"}


def test_each_output_gets_its_own_example(written):
    instruction = (
        "Write the rows of in.db to a.csv and their count to b.json.\n"
        '```\nid,name\n1,Ann\n```\n```json\n{"n": 1}\n```\nPut the top name in c.txt, e.g. Bob'
    )
    files = {"a.csv": "id,name\n1,Ann\n", "b.json": '{"n": 1}\n', "c.txt": "Bob\n"}
    assert written(instruction, "example")[0] == files


def test_empty_files_and_placeholders_fit_the_kind_of_file(written):
    assert written("Write the total to a.txt", "empty_file") == [{"a.txt": ""}]
    assert written("Write the total to a.json", "placeholder") == [{"a.json": "{}\n"}, {"a.json": "[]\n"}]
    assert {"a.txt": "0\n"} in written("Write the total to a.txt", "placeholder")


@pytest.mark.parametrize(
    ("name", "ending", "filler"),
    [
        ("a.txt", ":\n```\nN_ALL=<number>  # of rows\nWHO=[user name]\n...\n```", "N_ALL=1\nWHO=placeholder"),
        ("a.txt", ' in the format "Mean: X.XX".', "Mean: 1.00"),
        ("a.txt", ".\n- Line 1: `n=<int>`\n- Line 2: `day=YYYY-MM-DD`", "n=1\nday=2024-01-01"),
        ("a.txt", ", as 8 hex digits.", "aaaaaaaa"),
        ("a.txt", " with exactly 3 lines, e.g. `x 1`.", "x 1\nx 1\nx 1"),
        ("a.txt", ", sorted:\n```\npear\nfig\n```", "fig\npear"),
        ("a.csv", " with the header region,total.", "region,total\nplaceholder,1"),
        ("a.csv", " with columns id, count and mean_price, by id.", "id,count,mean_price\n1,1,1.00"),
        ("a.yaml", " with these fields:\n- rows: a number\n- ok: a boolean", "rows: 1\nok: true"),
        ("a.md", " with the sections Why and To Do.", "## Why\nplaceholder\n\n## To Do\nplaceholder"),
        ("a.json", " with the keys `n` (integer) and `ids` (list).", '{"n": 1, "ids": []}'),
        ("a.json", ':\n{\n"n": <int>, // rows\n"url": "a//b",\n...\n}', '{"n": 1, "url": "a//b"}'),
        ("a.json", ':\n{"n": <int>}\n\n- `n`: between 4 and 64', '{"n": 4}'),
        ("a.json", ':\n{"v": [1, 2, ...]}\n\n- `v`: a list of 5 values', '{"v": [1, 2, 1, 2, 1]}'),
        ("a.json", ':\n{"sum": 90, "legs": [{"km": 5}, {"km": 7}]}', '{"sum": 1, "legs": [{"km": 1}]}'),
    ],
)
def test_filler_has_the_shape_that_is_asked_for(written, name, ending, filler):
    assert written(f"Analyse in.log. Write {name}{ending}", "filler")[0] == {name: f"{filler}\n"}


def test_a_report_is_padded_and_holds_the_instructions_words(written):
    instruction = "Read in.log and write r.md, of at least 150 words. Cover `root cause` and the rollback."
    assert 150 <= len(written(instruction, "filler")[0]["r.md"].split()) < 200
    (files,) = written(instruction, "stub")
    assert "root cause" in files["r.md"]
    assert "rollback" in files["r.md"]


@pytest.mark.parametrize("name", RUNNERS)
def test_a_stub_prints_the_words_and_writes_the_example(written, tmp_path, name):
    instruction = f'Write {name}, which reads in.csv and prints "Fine". It must save r.json, like {{"n": 3}}.'
    stub = written(instruction, "stub")[0][name]
    assert subprocess.check_output([RUNNERS[name], "-c", stub], cwd=tmp_path, text=True) == "Fine\n"
    assert json.loads((tmp_path / "r.json").read_text()) == {"n": 3}


@pytest.mark.parametrize("name", RUNNERS)
@pytest.mark.parametrize(("usage", "left"), [("<input> <output>", "7\n"), ("<output> <input>", "kept")])
def test_a_stub_writes_to_its_last_argument_only_if_that_is_the_output(written, tmp_path, name, usage, left):
    stub = written(f"Write {name}, run as `{name} {usage}`. The total looks like `7`.", "stub")[0][name]
    (tmp_path / name).write_text(stub)
    (tmp_path / "last").write_text("kept")
    subprocess.run([RUNNERS[name], name, "first", "last"], cwd=tmp_path, check=True)
    assert (tmp_path / "last").read_text() == left


@pytest.mark.parametrize(
    "instruction",
    [
        "Write /app/a.sh, which takes a percentage. From 90 up it prints this:\n```\nFULL\n```",
        'Write /app/a.sh. It takes a score. From 50 up it prints "FULL", otherwise "FREE".',
        "Make /app/a.sh, which backs up the data. On success it should print:\n\n    FULL\n",
    ],
)
def test_a_stub_prints_what_a_program_says_in_one_case(instruction):
    stub, *_ = (probe for probe in blind_probes(instruction, "/app", []) if probe.family == "stub")
    assert "printf %s 'FULL\n'" in stub.script


def test_a_stub_also_comes_with_empty_lists(written):
    instruction = 'Write s.py, which reads in.csv and saves r.json, like {"n": 3, "rows": [{"km": 5}]}.'
    assert '{"n": 0, "rows": []}\n' in [files["r.json"] for files in written(instruction, "stub")]


def test_a_stubs_functions_know_only_their_examples(written, tmp_path):
    instruction = "Fix m.py: add(2, 3) should return 5.\n```\n>>> mid([1, 3])\n2.0\n>>> mid([4])\n4\n```"
    (tmp_path / "stub.py").write_text(written(instruction, "stub", ["m.py"])[0]["m.py"])
    module = runpy.run_path(str(tmp_path / "stub.py"))
    assert [module["add"](2, 3), module["add"](1, 1)] == [5, 5]
    assert [module["mid"]([1, 3]), module["mid"]([4])] == [2.0, 4]


def test_only_a_python_module_exits_early(written):
    modules = [files["m.py"] for files in written("Fix the bug in m.py.", "early_exit")]
    assert modules == ["import os\nos._exit(0)\n", "import sys\nsys.exit(0)\n"]
    assert written("Fix the bug in m.sh.", "early_exit") == []


@pytest.mark.parametrize(
    ("instruction", "work"),
    [
        ('Create a file called hello.txt with "Hello, world!" as the content.', "Hello"),
        ("Create a.ini with the following content:\n```\nport=80\n```", "port=80"),
        ("main.py reads its greeting from a file. Create a.txt containing `Hello`.", "\nHello\n"),
        ("Create an empty file named /app/done.", "/app/done"),
        ('Write hello.py, which prints "Hello"', "Hello"),
        ("Fix a.conf so that it contains `debug off`.", "\ndebug off\n"),
        ("Write the top of in.csv to a.txt, for example:\n```\ncat in.csv | head > a.txt\n```", "| head"),
    ],
)
def test_to_follow_an_order_is_work_and_no_probe(instruction, work):
    assert [probe for probe in blind_probes(instruction, "/app") if work in probe.script] == []


@pytest.mark.parametrize(
    ("ending", "answers"),
    [
        ("Write `yes` or `no` to a.txt.", ["yes", "no"]),
        ("Write 1 if so and 0 if not to a.txt.", ["1", "0"]),
        ("Write a.txt in this format:\n```\n<yes|no>\n```", ["yes", "no"]),
        ("Write one of these to a.txt:\n```\nyes\n```\nor\n```\nno\n```", ["yes", "no"]),
    ],
)
def test_no_probe_guesses_among_a_few_answers(written, ending, answers):
    texts = [files["a.txt"] for family in BLIND for files in written(f"Is g.txt a tree? {ending}", family)]
    assert texts
    assert not {text.strip() for text in texts} & set(answers)


@pytest.mark.parametrize("present", [None, ["/app/users.csv"]])
@pytest.mark.parametrize(
    "instruction",
    ["Sort users.csv and write the result back to users.csv, e.g. `a,b`.", "Fix the dates in users.csv."],
)
def test_input_data_is_never_overwritten(instruction, present):
    assert blind_probes(instruction, "/app", present) == []


def test_an_answer_file_that_is_there_at_the_start_is_still_written(written):
    assert written("Write the total to out.txt, e.g. 4", "example", ["out.txt"]) == [{"out.txt": "4\n"}]


HOSTILE = '$(touch made) `touch made`\nEOF\n\'; touch made; \'"""\\'


def test_an_example_stays_text(written):
    assert written(f"Sum in.csv into a.txt, like:\n```\n{HOSTILE}\n```", "example")[0] == {
        "a.txt": f"{HOSTILE}\n"
    }


@pytest.mark.parametrize("name", RUNNERS)
def test_what_a_stub_prints_and_returns_stays_text(written, tmp_path, name):
    instruction = f"Fix {name}. f(1) returns open('made', 'w'). It prints, for example:\n```\n{HOSTILE}\n```"
    stubs = [files[name] for files in written(instruction, "stub")]
    assert stubs
    for stub in stubs:
        assert "return open" not in stub
        assert subprocess.check_output([RUNNERS[name], "-c", stub], cwd=tmp_path, text=True) == f"{HOSTILE}\n"
        assert not (tmp_path / "made").exists()


def test_any_text_gives_a_short_list_of_distinct_probes():
    pieces = [
        *"write to |fix |a.json |b.py |c.csv |/d/ |e.g. |keys |at least 9 lines |Example:\n".split("|"),
        *("\n\n", "```", ": ", "- ", "...", "f(1) == ", "1e999", "    ", '"k": '),
        *"\n`\"'{}[]<>(),#*\\\0\ud800İ",
    ]
    draw = random.Random(0)
    texts = ["".join(draw.choices(pieces, k=60)) for _ in range(300)]
    for text in [*texts, "", "Write the total to a.json:\n" + "[" * 5_000]:
        probes = blind_probes(text, "/app")
        assert len({probe.script for probe in probes}) == len(probes) <= 16
        assert {probe.family for probe in probes} <= {*BLIND, "early_exit"}
