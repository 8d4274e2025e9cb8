"""Runs clang-tidy on every source file that a build compiles as C++, CUDA through the emulator included.

A file is skipped if it passed before with the same command, configuration and project headers.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = [ROOT / name for name in ("include", "host", "kernels", "python/bindings", "tests")]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pliant", "tidy")
TIDY = "clang-tidy-19"


@cache
def includes(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    candidates = (folder / name for name in names for folder in [path.parent, *INCLUDE_FOLDERS])
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def fingerprint(path: Path, flags: list[str], version: str) -> str:
    files = [path, *sorted(ROOT.glob("*/.clang-tidy")), ROOT / ".clang-tidy"]
    for file in files:
        files.extend(header for header in includes(file) if header not in files)
    text = "\0".join([version, *flags, *(file.read_text() for file in files)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def sources(build: Path) -> dict[Path, list[str]]:
    """Each file once, with the flags that matter to a parser."""
    found: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        others = (build.resolve(), ROOT / ".venv")
        if "nvcc" in words[0] or any(map(Path(entry["file"]).is_relative_to, others)):
            continue
        kept = ("-D", "-I", "-isystem", "-std")
        flags = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if word.startswith(kept) or before == "-isystem"
        ]
        found.setdefault(Path(entry["file"]), ["-x", "c++", *flags])
    # These two are compiled only in other configurations.
    common = found[ROOT / "tests/fuzz/exercise.cpp"]
    found.setdefault(ROOT / "kernels/cuda/absent.cpp", common)
    found.setdefault(ROOT / "tests/fuzz/target.cpp", [*common, '-DPLIANT_EXTENSIONS=".obj"'])
    return found


def main() -> int:
    version = subprocess.check_output([TIDY, "--version"], text=True)
    PASSED.mkdir(parents=True, exist_ok=True)

    def passes(item: tuple[Path, list[str]]) -> bool:
        path, flags = item
        stamp = PASSED / fingerprint(path, flags, version)
        if not stamp.exists():
            done = subprocess.run([TIDY, "--quiet", path, "--", *flags], capture_output=True, text=True)
            if done.returncode != 0:
                print(done.stdout or done.stderr, flush=True)
                return False
            stamp.touch()
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sources(Path(sys.argv[1])).items()))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
