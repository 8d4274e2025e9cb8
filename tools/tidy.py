"""Runs clang-tidy on every source file that a build compiles as C++, CUDA through the emulator included.

A file is skipped if it passed before with the same command, configuration and project headers. Most of a
file's time goes to headers that its neighbours have too, so files with the same flags are first checked
several at a time. If such a group fails, each of its files is checked alone, and that is what counts.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = [ROOT / name for name in ("include", "host", "kernels", "python/bindings", "tests")]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pliant", "tidy")
TIDY = "clang-tidy-19"
GROUP_FILES = 16


@cache
def includes(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    candidates = (folder / name for name in names for folder in [path.parent, *INCLUDE_FOLDERS])
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def fingerprint(path: Path, flags: list[str], version: str) -> str:
    files = [path, ROOT / ".clang-tidy"]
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


@dataclass
class Group:
    flags: list[str]
    paths: list[Path] = field(default_factory=list)
    #: What its files declare in unnamed namespaces. None if no file may join.
    private: set[str] | None = field(default_factory=set)


def names(path: Path) -> tuple[set[str] | None, set[str]]:
    """A file's `Group.private`, and every name it uses. clang-format starts declarations in column one."""
    text = path.read_text()
    included = re.findall(r"^#include .*", text, re.MULTILINE)
    # A macro would reach the files after it, and a group is not checked for repeated includes.
    if "\n#define " in text or len(set(included)) < len(included):
        return None, set()
    text = re.sub(r'//.*|"[^"\n]*"|\[\[\w+\]\]', "", text)
    hidden = "".join(re.findall(r"^namespace \{$.*?^\}  $", text, re.MULTILINE | re.DOTALL))
    declared = re.findall(
        r"^(?:class|struct|enum class|enum|using) (\w+)|^\w.*?(\w+) ?[({=]", hidden, re.MULTILINE
    )
    private = {kind or other for kind, other in declared} - {"TEST", "TEST_P", "TEST_F", "namespace"}
    return private, set(re.findall(r"(?<![.>:\w])[A-Za-z_]\w*", text))


def grouped(files: dict[Path, list[str]]) -> list[Group]:
    groups: list[Group] = []
    for path, flags in files.items():
        private, used = names(path)
        for group in groups:
            if private is None or group.private is None or len(group.paths) == GROUP_FILES:
                continue
            if group.flags == flags and not used & group.private:
                group.paths.append(path)
                group.private |= private
                break
        else:
            groups.append(Group(flags, [path], private))
    return sorted(groups, key=lambda group: -len(group.paths))


def complaints(paths: list[Path], flags: list[str]) -> str:
    """Empty if there are none."""
    with NamedTemporaryFile("w", suffix=".cpp") as together:
        together.writelines(path.read_text() for path in paths)
        together.flush()
        joined = [
            together.name,
            f"--config-file={ROOT}/.clang-tidy",
            "--checks=-readability-duplicate-include",
        ]
        folders = [f"-iquote{path.parent}" for path in paths]
        command = [TIDY, "--quiet", *(joined if len(paths) > 1 else paths), "--", *flags, *folders]
        done = subprocess.run(command, capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"{paths[0]}: {TIDY} failed"


def main() -> int:
    version = subprocess.check_output([TIDY, "--version"], text=True)
    PASSED.mkdir(parents=True, exist_ok=True)
    files = sources(Path(sys.argv[1]))
    stamps = {path: PASSED / fingerprint(path, flags, version) for path, flags in files.items()}

    def check(group: Group) -> None:
        if not (found := complaints(group.paths, group.flags)):
            for path in group.paths:
                stamps[path].touch()
        elif len(group.paths) == 1:
            print(found, flush=True)
        else:
            for path in group.paths:
                check(Group(group.flags, [path]))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(check, grouped({path: files[path] for path in files if not stamps[path].exists()})))
    clean = sum(stamp.exists() for stamp in stamps.values())
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return 0 if clean == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
