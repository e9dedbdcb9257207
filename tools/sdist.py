"""A hook of the build, which writes the commit into the sdist as `git archive` would."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MARK = ".git_archival.txt"


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        if not Path(self.root, ".git").exists():  # An archive already has its mark.
            return
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.root, text=True)
        stamped = Path(self.folder.name, MARK)
        stamped.write_text(f"commit: {commit}", "utf-8")
        build_data["force_include"][str(stamped)] = MARK

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
