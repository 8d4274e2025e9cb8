"""Runs clang-tidy on every source file that a build compiles as C++, CUDA through the emulator included.

A file is skipped if it passed before with the same command, configuration and project headers. Most of a
file's time goes to system headers that others have too, so files are checked many at a time, across layers.
Files that a group's complaints are about are checked again alone. If that is unclear, the group is halved.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from bisect import bisect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = [ROOT / name for name in ("include", "host", "kernels", "python/bindings", "tests")]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pliant", "tidy")
TIDY = "clang-tidy-19"
GROUP_FILES = 32
#: Files that differ in these flags stay apart. The others only find a library or say how it is linked.
DECISIVE_FLAGS = ("-std", "-DPLIANT", "-DTHRUST")


@cache
def includes(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    candidates = (folder / name for name in names for folder in [path.parent, *INCLUDE_FOLDERS])
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def with_headers(path: Path) -> list[Path]:
    files = [path]
    for file in files:
        files.extend(header for header in includes(file) if header not in files)
    return files


def fingerprint(path: Path, flags: list[str], version: str) -> str:
    files = [ROOT / ".clang-tidy", *with_headers(path)]
    text = "\0".join([version, *flags, *(file.read_text() for file in files)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def compiled_in(path: Path) -> list[Path]:
    """The files that one of CMake's unity sources stands for, or else just this file."""
    if path.parent.name != "Unity":
        return [path]
    return [Path(name) for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)]


def sources(build: Path) -> dict[Path, list[str]]:
    """Each file once, with the flags that matter to a parser."""
    found: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        if "nvcc" in words[0]:
            continue
        flags = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std"))]
        for path in compiled_in(Path(entry["file"])):
            if not any(map(path.is_relative_to, (build.resolve(), ROOT / ".venv"))):
                found.setdefault(path, flags)
    # These two are compiled only in other configurations.
    common = found[ROOT / "tests/fuzz/exercise.cpp"]
    found.setdefault(ROOT / "kernels/cuda/absent.cpp", common)
    found.setdefault(ROOT / "tests/fuzz/target.cpp", [*common, '-DPLIANT_EXTENSIONS=".obj"'])
    return found


@cache
def code_of(path: Path) -> str:
    return re.sub(r'//.*|"[^"\n]*"|\[\[\w+\]\]', "", path.read_text())


@cache
def declared_in(code: str) -> set[str]:
    """It relies on clang-format, which starts a namespace's declarations in column one."""
    pattern = r"^(?:class|struct|enum class|enum|using) (\w+)|^\w.*?(?<![:\w])(\w+) ?[({=]"
    found = {kind or other for kind, other in re.findall(pattern, code, re.MULTILINE)}
    return found - {"TEST", "TEST_P", "TEST_F", "namespace"}


@dataclass
class Group:
    """Files that can be read as one."""

    paths: list[Path]
    #: Their `DECISIVE_FLAGS`. None if no file may join.
    kind: set[str] | None
    #: What they declare in unnamed namespaces, and what their headers declare.
    private: set[str]
    public: set[str]
    used: set[str]

    @staticmethod
    def of(path: Path, flags: list[str]) -> "Group":
        code = code_of(path)
        included = re.findall(r"^#include .*", path.read_text(), re.MULTILINE)
        # A macro would reach the files after it, and a group is not checked for repeated includes.
        stays_alone = "\n#define " in code or len(set(included)) < len(included)
        hidden = "".join(re.findall(r"^namespace \{$.*?^\}  $", code, re.MULTILINE | re.DOTALL))
        return Group(
            [path],
            None if stays_alone else {flag for flag in flags if flag.startswith(DECISIVE_FLAGS)},
            declared_in(hidden).copy(),
            {name for header in with_headers(path)[1:] for name in declared_in(code_of(header))},
            set(re.findall(r"(?<![.>:\w])[A-Za-z_]\w*", code)),
        )

    def take(self, later: "Group") -> bool:
        """Adds the other's files, unless a private name of either could be mistaken."""
        if self.kind is None or self.kind != later.kind or len(self.paths) == GROUP_FILES:
            return False
        if self.private & (later.used | later.public) or later.private & self.public:
            return False
        self.paths += later.paths
        self.private |= later.private
        self.public |= later.public
        return True


def grouped(files: dict[Path, list[str]]) -> list[list[Path]]:
    groups: list[Group] = []
    for path, flags in files.items():
        alone = Group.of(path, flags)
        if not any(group.take(alone) for group in groups):
            groups.append(alone)
    return sorted((group.paths for group in groups), key=len, reverse=True)


def movable_text(path: Path) -> str:
    """With the headers beside it named in full, since other folders have their namesakes."""

    def in_full(match: re.Match[str]) -> str:
        header = path.parent / match[1]
        return f'#include "{header}"' if header.is_file() else match[0]

    return re.sub(r'^#include "(.+)"', in_full, path.read_text(), flags=re.MULTILINE)


def complaints(paths: list[Path], flags: list[str]) -> str:
    """Empty if there are none."""
    with NamedTemporaryFile("w", suffix=".cpp") as together:
        together.writelines(map(movable_text, paths))
        together.flush()
        joined = [
            together.name,
            f"--config-file={ROOT}/.clang-tidy",
            "--checks=-readability-duplicate-include",
        ]
        command = [TIDY, "--quiet", *(joined if len(paths) > 1 else paths), "--", "-x", "c++", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"{paths[0]}: {TIDY} failed"


def blamed(paths: list[Path], found: str) -> list[Path] | None:
    """The files of a group that its complaints are about. None if some are about no one file."""
    if "clang-diagnostic-error" in found:
        return None
    starts = list(accumulate((movable_text(path).count("\n") for path in paths), initial=1))
    lines = re.findall(rf"^{re.escape(gettempdir())}/[^/:]+:(\d+):\d+: error:", found, re.MULTILINE)
    if not lines or len(lines) < found.count(": error: "):
        return None
    return sorted({paths[bisect(starts, int(line)) - 1] for line in lines})


def main() -> int:
    version = subprocess.check_output([TIDY, "--version"], text=True)
    PASSED.mkdir(parents=True, exist_ok=True)
    files = sources(Path(sys.argv[1]))
    stamps = {path: PASSED / fingerprint(path, flags, version) for path, flags in files.items()}

    def check(paths: list[Path]) -> None:
        flags = list(dict.fromkeys(flag for path in paths for flag in files[path]))
        if not (found := complaints(paths, flags)):
            for path in paths:
                stamps[path].touch()
        elif len(paths) == 1:
            print(found, flush=True)
        elif guilty := blamed(paths, found):
            for path in paths:
                check([path]) if path in guilty else stamps[path].touch()
        else:
            check(paths[: len(paths) // 2])
            check(paths[len(paths) // 2 :])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(check, grouped({path: files[path] for path in files if not stamps[path].exists()})))
    clean = sum(stamp.exists() for stamp in stamps.values())
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return 0 if clean == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
