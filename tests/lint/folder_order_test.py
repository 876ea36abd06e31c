"""Gives .ci/folder_order.py one line at a time, in a small tree of empty headers."""

import tempfile
import unittest
from pathlib import Path

import folder_order

HEADERS = (
    "kernels/kernel.h",
    "runtime/include/hunch/model.h",
    "runtime/src/backends/cpu/narrow/pack.h",
    "runtime/src/backends/gpu/launch.h",
    "runtime/src/base/failure.h",
    "runtime/src/internal.h",
    "runtime/src/plan/plan.h",
    "runtime/src/reload/handover.h",
    "tools/io/files.h",
)

ALLOWED = (
    ("runtime/src/plan/a.cpp", '#include "plan/plan.h"'),
    ("runtime/src/plan/a.cpp", '#include "base/failure.h"'),
    ("runtime/src/plan/a.cpp", '#include "kernels/kernel.h"'),
    ("runtime/src/base/a.cpp", '#include "hunch/model.h"'),
    ("runtime/src/base/a.cpp", "#include <vector>"),
    ("runtime/src/internal.h", '#include "reload/handover.h"'),
    ("runtime/src/backends/gpu/bind/a.cpp", '#include "backends/cpu/narrow/pack.h"'),
    ("runtime/src/backends/opencl/a.cpp", "#include <CL/cl.h>"),
    ("runtime/src/worker/backends.cpp", '#include "backends/gpu/launch.h"'),
    ("runtime/src/worker/backends.cpp", "{Backend::opencl, make_opencl},"),
    ("runtime/src/plan/a.cpp", "void PlanBackend::bind(Backend backend) { clamp(decl_count); }"),
    ("runtime/include/hunch/a.h", "Backend backend = Backend::opencl;"),
    ("kernels/cpu/a.cpp", '#include "kernels/kernel.h"'),
    ("tools/a.cpp", '#include "internal.h"'),
    ("tools/a.cpp", '#include "hunch/model.h"'),
    ("tests/a.cpp", '#include "plan/plan.h"'),
)

REFUSED = (
    ("runtime/src/ir/a.h", '#include "plan/plan.h"', "ir/a.h:1: includes runtime/src/plan/plan.h"),
    ("runtime/src/ir/a.h", '#include "../plan/plan.h"', "plan/ comes after ir/"),
    ("runtime/src/ir/a.h", " # include <runtime/src/plan/plan.h>", "plan/ comes after ir/"),
    ("runtime/src/reload/a.cpp", '#include "internal.h"', "internal.h comes after reload/"),
    ("runtime/src/backends/cpu/a.cpp", '#include "backends/gpu/launch.h"', "comes after"),
    ("runtime/src/planner/a.cpp", "", "not in the order"),
    ("runtime/src/backends/a.cpp", "", "not in the order"),
    ("runtime/src/a.cpp", "", "not in the order"),
    ("runtime/src/edit/a.cpp", '#include "tools/io/files.h"', "only itself and kernels/"),
    ("runtime/include/hunch/a.h", '#include "base/failure.h"', "only public headers"),
    ("kernels/cpu/a.cpp", '#include "base/failure.h"', "kernels/ includes only itself"),
    ("kernels/cpu/a.cpp", '#include "hunch/model.h"', "kernels/ includes only itself"),
    ("editor/a.cpp", '#include "plan/plan.h"', "only internal.h"),
    ("runtime/src/worker/a.cpp", '#include "backends/gpu/launch.h"', "includes a back end"),
    ("runtime/src/internal.h", '#include "backends/gpu/launch.h"', "includes a back end"),
    ("runtime/src/worker/a.cpp", "// As OpenCL does.", "'OpenCL'"),
    ("runtime/src/worker/a.cpp", "options.opencl_queue", "'opencl'"),
    ("runtime/src/texture/a.cpp", "cl_mem image;", "'cl_mem'"),
    ("runtime/src/run/a.cpp", "api.clFinish(queue);", "'clFinish'"),
    ("runtime/src/worker/a.cpp", "if (backend == Backend::cpu) {", "'Backend::cpu'"),
    ("runtime/src/worker/a.cpp", "using enum hunch::Backend;", "tells the back ends apart"),
    ("runtime/src/backends/gpu/a.cpp", "#include <CL/cl.h>", "'CL/cl'"),
    ("runtime/src/backends/gpu/bind/a.cpp", "VkBuffer buffer;", "'VkBuffer'"),
)


def faults_of(file, line):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name in (*HEADERS, file):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(line if name == file else "")
        return list(folder_order.faults(root, sorted(root.rglob("*"))))


class FolderOrderTest(unittest.TestCase):
    def test_allowed(self):
        for file, line in ALLOWED:
            with self.subTest(file=file, line=line):
                self.assertEqual(faults_of(file, line), [])

    def test_refused(self):
        for file, line, cause in REFUSED:
            with self.subTest(file=file, line=line):
                (fault,) = faults_of(file, line)
                self.assertIn(cause, fault)


if __name__ == "__main__":
    unittest.main()
