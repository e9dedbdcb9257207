"""One version, a commit that survives an archive, and an address once there is one."""

import re
import shutil
import subprocess
import zipfile

import pytest

import ordlib
from tests.helpers import ROOT
from tools import release
from tools.record import versions

CITING = (ROOT / "docs" / "citing.md").read_text("utf-8")


def test_the_version_is_written_once_and_copied():
    for path, text in release.stamped().items():
        assert path.read_text("utf-8") == text, "Run python -m tools.release"
    assert f"\nversion: {ordlib.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"Version {ordlib.__version__}," in CITING
    assert versions()["ordlib"] == ordlib.__version__
    assert not re.search(r"(?m)^version =", (ROOT / "pyproject.toml").read_text("utf-8"))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_an_archive_knows_its_commit_even_inside_another_checkout(tmp_path):
    def git(*words):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *settings, *words], cwd=tmp_path, text=True).strip()

    shutil.copy(ROOT / ".gitattributes", tmp_path)
    (tmp_path / ".git_archival.txt").write_text("commit: $Format:%H$\n")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "First")
    first = git("rev-parse", "HEAD")[:12]
    git("archive", "-o", "archive.zip", "HEAD"), git("commit", "-qm", "Second", "--allow-empty")
    zipfile.ZipFile(tmp_path / "archive.zip").extractall(tmp_path / "unpacked")
    assert release.commit(tmp_path / "unpacked") == first
    assert release.commit(tmp_path) == git("rev-parse", "HEAD")[:12] != first


def test_the_bibtex_takes_an_address_and_a_doi_only_when_they_are_known(tmp_path, monkeypatch):
    def entry():
        return release.in_bibtex(CITING, "abc", tmp_path).split("@misc")[1].split("@")[0]

    monkeypatch.delenv("ORDLIB_SITE_URL", raising=False)
    citation = tmp_path / "CITATION.cff"
    citation.write_text("references:\n  - title: A note\n    url: https://example.org/not-ours\n")
    assert entry().endswith("commit abc}\n}\n\n")
    monkeypatch.setenv("ORDLIB_SITE_URL", "https://example.org/pages")
    assert "commit abc},\n  url    = {https://example.org/pages/}\n}" in entry()
    citation.write_text('url: "https://example.org/ours/"\ndoi: 10.0000/example\n')
    assert "{https://example.org/ours/},\n  doi    = {10.0000/example}\n}" in entry()
