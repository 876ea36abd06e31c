"""Runs every linter, and fails if any complains. `./dev lint` sets up what it needs."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from pathlib import Path

import folder_order

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
FOLDERS = (
    ".ci",
    "assets",
    "bindings",
    "docs",
    "editor",
    "importer",
    "kernels",
    "runtime",
    "samples",
    "tests",
    "tools",
)
C_SUFFIXES = (".c", ".cpp", ".h", ".hpp")
GCC_ONLY = ("-fsched", "-mstringop-strategy")  # options that Clang does not know


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=True).stdout


@cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def compile_commands() -> dict[Path, list[str]]:
    """The compiler and flags of each source; of its first build, if it is built several times."""
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        # Clang cannot read GCC's precompiled header. Without it, a missing include shows too.
        end = words.index("-Winvalid-pch" if "-Winvalid-pch" in words else "-o")
        commands.setdefault(Path(entry["file"]).resolve(), words[:end])
    return commands


def members_of(source: Path) -> set[Path]:
    """The sources that a bundle includes, or else the source itself."""
    if source.parent.name != "bundles":
        return {source}
    return {ROOT / name for name in re.findall(r'#include "(.*)"', source.read_text())}


class ClangTidy:
    """Skips a source that was once clean with the same text, headers, flags, checks and version."""

    def __init__(self, program: str, cache_folder: Path) -> None:
        self.program = program
        self.cache_folder = cache_folder
        self.version = re.findall(r"version \S+", output_of(self.program, "--version"))
        self.commands = compile_commands()

    def key(self, source: Path) -> str:
        rule = output_of(*self.commands[source], "-M", source)
        included = [BUILD / name for name in shlex.split(rule.replace("\\\n", " "))[1:]]
        settings = [Path(__file__), *(folder / ".clang-tidy" for folder in source.parents)]
        digests = [digest_of(file) for file in settings + included if file.exists()]
        words = [*self.version, *self.commands[source], str(source), *digests]
        # Without the checkout's own path, every clone shares the cache.
        return hashlib.sha256("\n".join(words).replace(str(ROOT), "").encode()).hexdigest()

    def complaints(self, source: Path) -> str:
        own_headers = f"--header-filter=^{re.escape(str(ROOT))}/({'|'.join(FOLDERS)})/"
        # The last two come from doctest's macros and from inside GCC 12's library.
        quiet = ("unknown-warning-option", "c2y-extensions", "deprecated-declarations")
        flags = [flag for flag in self.commands[source][1:] if not flag.startswith(GCC_ONLY)]
        flags += [f"-Wno-{name}" for name in quiet]
        try:
            clean = self.cache_folder / self.key(source)
            if not clean.exists():
                output_of(self.program, "--quiet", own_headers, source, "--", *flags)
                # A file that was saved meanwhile may not be the one that the key stands for.
                digest_of.cache_clear()
                if clean.name == self.key(source):
                    clean.touch()
        except subprocess.CalledProcessError as error:
            return f"{source}:\n{error.stdout or error.stderr}"
        return ""

    def check(self, files: list[Path]) -> bool:
        """Headers are checked as part of the sources that include them."""
        # Largest first, so that no core is left with a long one at the end.
        sources = sorted(
            (source for source in self.commands if not members_of(source).isdisjoint(files)),
            key=lambda source: -sum(file.stat().st_size for file in members_of(source)),
        )
        print(f"clang-tidy: {len(sources)} files", flush=True)
        generated = output_of("ninja", "-t", "targets", "rule", "CUSTOM_COMMAND").splitlines()
        if headers := [name for name in generated if name.endswith(".h")]:
            subprocess.run(["ninja", *headers], cwd=BUILD, check=True)
        self.cache_folder.mkdir(parents=True, exist_ok=True)
        passed = True
        with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
            try:
                for job in as_completed([pool.submit(self.complaints, file) for file in sources]):
                    print(job.result(), end="", flush=True)
                    passed &= not job.result()
            finally:
                pool.shutdown(cancel_futures=True)
        return passed


def passes(command: str, files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{command}: {len(files)} files", flush=True)
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    process = subprocess.run([*command.split(), *files], cwd=ROOT, env=os.environ | {"PATH": path})
    return process.returncode == 0


def keeps_folder_order(files: list[Path]) -> bool:
    faults = list(folder_order.faults(ROOT, files))
    print("folder order", *faults, sep="\n", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="JOBS=N limits the processes.")
    parser.add_argument("--tidy", default="clang-tidy", help="the clang-tidy program")
    parser.add_argument("--cache", type=Path, required=True, help="folder for clean results")
    parser.add_argument("paths", type=Path, nargs="*", help="files or folders; by default all")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    paths = [path.resolve() for path in arguments.paths] or [ROOT / name for name in FOLDERS]
    files = sorted({file for path in paths for file in (path, *path.rglob("*")) if file.is_file()})
    python = [file for file in files if file.suffix == ".py"]
    results = [
        keeps_folder_order(files),
        passes("clang-format --dry-run --Werror", [f for f in files if f.suffix in C_SUFFIXES]),
        passes("ruff check --quiet", python),
        passes("ruff format --quiet --diff", python),
        # A folder at a time, since scripts of different folders share names.
        *(
            passes("mypy", [file for file in python if file.parent == folder])
            for folder in sorted({file.parent for file in python})
            if not folder.is_relative_to(ROOT / "tests")
        ),
        passes("luacheck --quiet --no-color", [file for file in files if file.suffix == ".lua"]),
        ClangTidy(arguments.tidy, arguments.cache).check(files),
    ]
    print("Lint passed." if all(results) else "Lint failed.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
