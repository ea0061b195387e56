"""End-to-end tests of ``ungarble verify`` and ``ungarble new``, including error handling."""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial"
COMMAND = [sys.executable, "-m", "ungarble"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(TUTORIAL, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run_ungarble(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *arguments], text=True, **options)


def collect_verdicts(*arguments):
    process = run_ungarble("verify", *arguments, "--output-format", "json")
    findings = json.loads(process.stdout)["findings"]
    return process.returncode, {finding["id"]: finding["verdict"] for finding in findings}


@pytest.mark.slow
def replace_in_file(name, old, new):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.slow
def test_verify_passes_recorded_errata_and_fails_new_error():
    status, verdicts = collect_verdicts("note_derivation.py")
    assert (status, verdicts["(2)"], verdicts["(3)"]) == (0, "holds", "wrong")
    replace_in_file("note.md", "= 2a ", "= 2a^2 ")
    status, verdicts = collect_verdicts("note_derivation.py", "--only", "(2)")
    assert (status, verdicts) == (1, {"(2)": "wrong"})


@pytest.mark.slow
def test_fix_repairs_author_errors_only_with_authors_too():
    replace_in_file(
        "note_derivation.py", 'variance, erratum="scan"', 'variance, erratum="original"'
    )
    scan = b"\xef\xbb\xbf" + Path("note.md").read_bytes().replace(b"\n", b"\r\n")
    Path("scan.md").write_bytes(scan)
    assert (
        run_ungarble("verify", "note_derivation.py", "--document", "scan.md", "--fix").returncode
        == 0
    )
    scan = scan.replace(b"3a^3", b"3a^2").replace(b"2394", b"2.394")
    assert Path("scan.md").read_bytes() == scan
    run_ungarble("verify", "note_derivation.py", "--document", "scan.md", "--fix", "--authors-too")
    assert Path("scan.md").read_bytes() == scan.replace(b"+ 8", b"- 8")


@pytest.mark.slow
def test_diff_does_not_modify_document():
    before = Path("note.md").read_bytes()
    patch = run_ungarble("verify", "note_derivation.py", "--diff").stdout
    assert patch.startswith("--- note.md\n+++ note.md\n")
    assert "+$$ s^2 = \\frac{a^2 (3\\pi - 8)}{\\pi}" in patch
    assert Path("note.md").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify", "note.md"], "ungarble check"),
        (["verify", "note_derivation.py", "--document", "absent.md"], "absent.md"),
        (["verify", "--document", "note.md"], "exactly one derivation"),
        (["verify", "krishnan", "--fix"], "--fix needs --document"),
        (["verify", "note_derivation.py", "--only", "(9)"], "no claim"),
        (["new", "note.md"], "exists already"),
        (["new", "note.md", "--out", "nowhere/d.py"], "cannot write"),
    ],
)
def test_usage_error_prints_message_without_traceback(arguments, message):
    process = run_ungarble(*arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_full_disk_prints_single_error_line():
    with open("/dev/full", "w") as full:
        process = run_ungarble("verify", "note_derivation.py", "--only", "(3)", stdout=full)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "No space left" in process.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_workers_exit_when_command_is_signalled(sent):
    with open("note_derivation.py", "a") as derivation:
        derivation.write(
            "import os, time\n"
            "@paper.define('h')\n"
            "def hangs():\n"
            "    os.symlink(str(os.getpid()), 'worker')\n"
            "    time.sleep(600)\n"
        )
    command = [*COMMAND, "verify", "note_derivation.py", "--only", "hangs"]
    # A test run in a background job inherits an ignored SIGINT.
    restore = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as process:
        while not os.path.islink("worker"):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(sent)
        # stderr reaches EOF only after every process that inherited it has exited.
        message = process.communicate(timeout=120)[1]
    if sent == signal.SIGINT:
        assert (process.returncode, message.strip()) == (130, "ungarble: interrupted")


@pytest.mark.slow
def test_new_generates_runnable_derivation_that_accepts_claims():
    assert run_ungarble("new", "note.md", "--out", "draft.py").returncode == 0
    assert 'a = paper.adopt("a", sqrt(T*k/m))' in Path("draft.py").read_text()
    status, verdicts = collect_verdicts("draft.py")
    labels = ["(1)", "(2)", "(3)", "(4)", "(5)", "Table 1"]
    expected = ["holds" if label == "(5)" else "undecided" for label in labels]
    assert (status, [verdicts[label] for label in labels]) == (0, expected)
    with open("draft.py", "a") as draft:
        draft.write('a = paper.symbol("a", "a > 0")\npaper.formula("(3)", 3 * a**2)\n')
    assert collect_verdicts("draft.py", "--only", "(3)") == (1, {"(3)": "wrong"})


@pytest.mark.slow
def test_new_escapes_document_text_in_generated_code():
    Path("odd.md").write_text(
        'Let $q = 1/3 + r$. $$ x = y """\r__import__("os").mkdir("ran") \\tag{"); 1/0 #} $$\n'
        "\n$$ z = \\lambda + \\mathrm{paper} + \\mathrm{print} $$"
    )
    assert run_ungarble("new", "odd.md").returncode == 0
    assert "Rational(1, 3)" in Path("odd_derivation.py").read_text()
    assert run_ungarble("verify", "odd_derivation.py").returncode == 0
    assert not Path("ran").exists()


@pytest.mark.slow
def test_exception_in_one_claim_keeps_other_findings():
    with Path("note_derivation.py").open("a", encoding="utf-8") as file:
        file.write('\npaper.define("z", lambda: 1 / 0)\n')
    status, verdicts = collect_verdicts("note_derivation.py", "--workers", "1")
    assert (status, verdicts["(2)"]) == (2, "holds")
    assert "undecided" not in verdicts.values()
