"""Builds the C++ extension and ships the Stan programs. Everything else is in pyproject.toml."""

import sys
import sysconfig
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

# Instruction sets are chosen at run time (csrc/simd), so no flag here names a CPU.
FLAGS = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-wrapv"]
WINDOWS_TARGETS = {"win-amd64": "x86_64-windows-gnu", "win-arm64": "aarch64-windows-gnu"}


def files(*patterns):
    return sorted(path.as_posix() for pattern in patterns for path in Path("csrc").rglob(pattern))


class BuildWithStanPrograms(build_py):
    """Copies stan/ into the package. A link would not survive a checkout on Windows."""

    def run(self):
        super().run()
        if not self.editable_mode:
            for program in Path("stan").glob("*.stan"):
                self.copy_file(str(program), str(Path(self.build_lib, "bnglove/model")))


class BuildWithClang(build_ext):
    """Builds for Windows with the Clang that the ziglang package holds.

    MSVC has no vector extensions, and MinGW's GCC does not align the stack for AVX.
    """

    def build_extension(self, extension):
        output = Path(self.get_ext_fullpath(extension.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        built = Path(self.build_temp, output.name)  # the linker leaves other files beside it
        built.parent.mkdir(parents=True, exist_ok=True)
        version = sysconfig.get_config_var("py_version_nodot")
        python_library = Path(sys.base_prefix, "libs", f"python{version}.lib")

        command = [sys.executable, "-m", "ziglang", "c++"]
        command += ["-target", WINDOWS_TARGETS[self.plat_name]]
        command += ["-shared", "-s", "-std=c++17", "-DNDEBUG", "-DMS_WIN64", *FLAGS]
        command += [f"-I{folder}" for folder in (*extension.include_dirs, *self.include_dirs)]
        self.spawn([*command, *extension.sources, str(python_library), "-o", str(built)])
        self.copy_file(str(built), str(output))


ParallelCompile("BNGLOVE_BUILD_JOBS").install()

native = Pybind11Extension(
    "bnglove._native",
    sources=files("*.cpp"),
    depends=files("*.h", "*.inc"),
    include_dirs=["csrc"],
    cxx_std=17,
    extra_compile_args=[*FLAGS, "-pthread"],
    extra_link_args=["-pthread"],
)

commands = {"build_py": BuildWithStanPrograms}
if sys.platform == "win32":
    commands["build_ext"] = BuildWithClang

setup(ext_modules=[native], cmdclass=commands)
