"""Checks which folders may include which, and that only the back ends know of each other."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

SOURCES = "runtime/src/"
# A folder of runtime/src includes only itself and those before it. The tools' header comes last.
ORDER = (
    "base/",
    "platform/",
    "tensor/",
    "image/",
    "graph/",
    "asset/",
    "ir/",
    "layers/",
    "plan/",
    "passes/",
    "run/",
    "backends/reference/",
    "backends/cpu/",
    "backends/gpu/",
    "backends/opencl/",
    "worker/",
    "texture/",
    "edit/",
    "reload/",
    "internal.h",
)
INTERNAL_HEADER = SOURCES + "internal.h"
LIST_OF_BACK_ENDS = SOURCES + "worker/backends.cpp"
BACK_ENDS = SOURCES + "backends/"

SUFFIXES = (".c", ".cpp", ".h", ".hpp")
INCLUDE_PATH = ("runtime/src", "runtime/include", ".")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
GPU_API = re.compile(r"(?i:open_?cl|vulkan)|\b(cl_|CL[_/]|cl[A-Z]|[Vv]k[A-Z]|VK_)\w*")
BACK_END_VALUE = re.compile(r"\bBackend::\w+|\busing enum [\w:]*\bBackend\b")


def rank(file: str) -> int | None:
    """The place in ORDER of a file of runtime/src."""
    return next((i for i, name in enumerate(ORDER) if file.startswith(SOURCES + name)), None)


def resolve(root: Path, file: str, name: str) -> str | None:
    """The project's file that `file` means by including `name`, if it means one."""
    for folder in (Path(file).parent, *INCLUDE_PATH):
        header = Path(os.path.normpath(Path(folder, name)))
        if (root / header).is_file():
            return header.as_posix()
    return None


def knows_no_back_end(file: str) -> bool:
    return file.startswith(SOURCES) and not file.startswith(BACK_ENDS) and file != LIST_OF_BACK_ENDS


def fault_of_include(file: str, header: str) -> str | None:
    if file.startswith("kernels/"):
        return None if header.startswith("kernels/") else "kernels/ includes only itself"
    if not file.startswith("runtime/"):
        private = header.startswith(SOURCES) and header != INTERNAL_HEADER
        return "of runtime/src, only internal.h is for other folders" if private else None
    if header.startswith("runtime/include/"):
        return None
    if not file.startswith(SOURCES):
        return "a public header includes only public headers"
    if not header.startswith((SOURCES, "kernels/")):
        return "the runtime includes only itself and kernels/"
    if header.startswith(BACK_ENDS) and knows_no_back_end(file):
        return f"only {LIST_OF_BACK_ENDS} includes a back end"
    ours, theirs = rank(file), rank(header)
    if ours is not None and theirs is not None and theirs > ours:
        return f"{ORDER[theirs]} comes after {ORDER[ours]}"
    return None


def faults_of_line(root: Path, file: str, line: str) -> Iterator[str]:
    include = INCLUDE.match(line)
    header = include and resolve(root, file, include[1])
    if header and (fault := fault_of_include(file, header)):
        yield f"includes {header}, but {fault}"
    neutral = knows_no_back_end(file)
    if (neutral or file.startswith(BACK_ENDS + "gpu/")) and (word := GPU_API.search(line)):
        yield f"has '{word[0]}', but only a driver's folder names a GPU's API"
    elif neutral and (word := BACK_END_VALUE.search(line)):
        yield f"has '{word[0]}', but only {LIST_OF_BACK_ENDS} tells the back ends apart"


def faults(root: Path, paths: list[Path]) -> Iterator[str]:
    """What breaks a rule in the files `paths`, under `root`. Tests may include anything."""
    for path in paths:
        if path.suffix not in SUFFIXES or not path.is_relative_to(root):
            continue
        file = path.relative_to(root).as_posix()
        if file.startswith("tests/"):
            continue
        if file.startswith(SOURCES) and rank(file) is None:
            yield f"{file}: its folder is not in the order of .ci/{Path(__file__).name}"
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            yield from (f"{file}:{number}: {fault}" for fault in faults_of_line(root, file, line))
