"""Builds the kernel once for each instruction set. ordbench._kernel picks one at import."""

import os
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

CHECKED = os.environ.get("ORDBENCH_CHECKED_BUILD") == "1"
# macOS's Python is often built for two processors at once, and the AVX flags suit only one.
TARGET = os.getenv("ARCHFLAGS") or sysconfig.get_platform()
X86 = "x86_64" in TARGET and "arm64" not in TARGET  # false on Windows, which says amd64

# Enough to vectorise sums and maths calls. Unlike -ffast-math, NaN and infinity still work.
GNU_FLAGS = [
    "-O3",
    "-g0",
    "-falign-functions=64",  # or an edit to one function moves the speed of others by a third
    "-fno-wrapv",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fassociative-math",
    "-fno-signed-zeros",
]
# MSVC vectorises sums only under /fp:fast, which also assumes that there is no NaN. So it gets
# no AVX builds.
MSVC_FLAGS = ["/O2", "/fp:precise", "/utf-8"]
SANITIZER = ["-fsanitize=address", "-g"] if CHECKED else []
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
GENERATED = Path("build", "checked" if CHECKED else "generated")


class BuildKernel(build_ext):
    """Adds the flags that suit the compiler, and libmvec if the linker finds it."""

    def build_extensions(self) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        libmvec = X86 and self.links_libmvec()
        for each in self.extensions:
            each.extra_compile_args += MSVC_FLAGS if msvc else GNU_FLAGS + SANITIZER
            each.extra_link_args += [] if msvc else SANITIZER
            if libmvec:
                each.define_macros.append(("ORDBENCH_LIBMVEC", "1"))
                each.libraries += ["mvec", "m"]
        super().build_extensions()

    def links_libmvec(self) -> bool:
        """musl, macOS and glibc before 2.22 lack it, and so may a compiler's own copy of glibc."""
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text("void _ZGVbN2v_exp(void); int main(void) { _ZGVbN2v_exp(); }\n")
            try:
                objects = self.compiler.compile([str(source)], folder)
                self.compiler.link_executable(objects, "probe", folder, ["mvec", "m"])
            except CCompilerError:
                return False
        return True


def extension(name: str, source: str, flags: list[str]) -> Extension:
    return Extension(
        name,
        [source],
        include_dirs=["ordbench/kernel"],
        depends=["ordbench/kernel/platform.h", "setup.py"],
        extra_compile_args=list(flags),
    )


extensions = [
    extension("ordbench._newton", "ordbench/_newton.pyx", []),
    extension("ordbench._scans", "ordbench/_scans.pyx", []),
    extension("ordbench.plugins._scores", "plugins/_scores.pyx", []),
]
if X86:
    extensions += [
        extension("ordbench._newton_avx2", "ordbench/_newton_avx2.pyx", AVX2),
        extension("ordbench._newton_avx512", "ordbench/_newton_avx512.pyx", AVX512),
    ]

setup(
    packages=[*find_packages(include=["ordbench*"]), "ordbench.plugins"],
    ext_modules=cythonize(
        extensions,
        build_dir=str(GENERATED),
        include_path=["ordbench"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
            "auto_pickle": False,
        },
    ),
    cmdclass={"build_ext": BuildKernel},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
