"""Builds the kernel once for each instruction set. ordbench._kernel picks one at import."""

import os
import platform
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CHECKED = os.environ.get("ORDBENCH_CHECKED_BUILD") == "1"
GNU_FLAGS = sys.platform != "win32"
X86 = GNU_FLAGS and platform.machine() == "x86_64" and "arm64" not in os.getenv("ARCHFLAGS", "")
LIBMVEC = X86 and platform.libc_ver()[0] == "glibc"

# Enough to vectorise sums and maths calls. Unlike -ffast-math, NaN and infinity still work.
FLAGS = [
    "-O3",
    "-g0",
    "-fno-wrapv",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fassociative-math",
    "-fno-signed-zeros",
]
SANITIZER = ["-fsanitize=address", "-g"] if CHECKED else []
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
GENERATED = Path("build", "checked" if CHECKED else "generated")


def extension(name: str, source: str, flags: list[str]) -> Extension:
    return Extension(
        name,
        [source],
        include_dirs=["ordbench/kernel"],
        depends=["ordbench/kernel/platform.h", "setup.py"],
        define_macros=[("ORDBENCH_LIBMVEC", "1")] if LIBMVEC else [],
        libraries=["mvec", "m"] if LIBMVEC else [],
        extra_compile_args=FLAGS + flags + SANITIZER if GNU_FLAGS else [],
        extra_link_args=SANITIZER,
    )


extensions = [
    extension("ordbench._newton", "ordbench/_newton.pyx", []),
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
    options={"build_ext": {"parallel": os.cpu_count()}},
)
