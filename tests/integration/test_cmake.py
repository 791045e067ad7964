"""edgekern_add_registry in a user's project."""

import sys

import pytest

from support.programs import call, tensor, write_program
from support.tools import ROOT, cmake_build, cmake_configure, edgekern, run, write


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project (1)"
    edgekern("init", folder)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


def did_work(done):
    return any(word in done.stdout for word in ("Generating the", "Building", "Linking"))


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_editing_the_yaml_regenerates_and_a_second_build_does_nothing(project, generator):
    build = project / "build"
    cmake_build(project, build, generator=generator)
    assert "100% tests passed" in run("ctest", "--test-dir", build).stdout
    assert not did_work(run("cmake", "--build", build))

    edit(project / "ops.yaml", "my::scale_add_out\n", "my::scale_add_out # A comment.\n")
    done = run("cmake", "--build", build)
    assert "Generating the" in done.stdout
    assert "Building" not in done.stdout
    assert not did_work(run("cmake", "--build", build))

    edit(project / "ops.yaml", "[Float, Int]", "[Flaot]")
    failed = run("cmake", "--build", build, status=None)
    assert failed.returncode != 0
    assert "ops.yaml:7:9: error" in failed.stdout + failed.stderr

    edit(project / "ops.yaml", "[Flaot]", "[Int]")
    run("cmake", "--build", build)
    assert "DtypeUnsupported" in run(build / "my_ops_test", status=1).stdout


def test_add_subdirectory_builds_only_what_is_used(project):
    subdirectory = f'add_subdirectory("{ROOT}" edgekern)'
    edit(project / "CMakeLists.txt", "find_package(edgekern CONFIG REQUIRED)", subdirectory)
    done = cmake_build(project, project / "build")
    assert "edgekern_kernels" not in done.stdout
    assert "CMAKE_CUDA_COMPILER:" not in (project / "build/CMakeCache.txt").read_text()
    assert "out of 1" in run("ctest", "--test-dir", project / "build").stdout


def test_a_position_independent_registry_links_into_a_shared_library(project):
    plugin = """
    set_target_properties(my_ops PROPERTIES POSITION_INDEPENDENT_CODE ON)
    add_library(plugin SHARED test.cpp)
    target_link_libraries(plugin PRIVATE my_ops)
    """
    edit(project / "CMakeLists.txt", "enable_testing()", plugin)
    cmake_build(project, project / "build", "-DEDGEKERN_ISA=generic")
    assert (project / "build/libplugin.so").exists()


def test_cmake_dir_names_the_interpreter_whatever_path_holds(project, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEKERN_CACHE_DIR", str(tmp_path / "cache $HOME"))
    package = f"-Dedgekern_DIR={edgekern('cmake-dir').stdout.strip()}"
    edit(project / "CMakeLists.txt", "edgekern CONFIG", "edgekern 0.1 CONFIG")
    run("cmake", "-S", project, "-B", project / "build", "-GNinja", package)
    assert f"{sys.executable} " in (project / "build/build.ninja").read_text()


def test_a_replaced_model_selects_again_and_is_proved_again(project):
    def export(*calls):
        write_program(project / "model.pte", list(calls))

    def compiled_builtins():
        run("cmake", "--build", build, "--target", "my_ops")
        symbols = run("nm", "--defined-only", build / "libmy_ops.a").stdout
        return [name for name in ("relu", "softmax") if f"{name}_out" in symbols]

    x, build = tensor(), project / "build"
    scale_add = call("my::scale_add.out", x, x, 2.0, x)
    edit(project / "CMakeLists.txt", "YAML ops.yaml", "YAML ops.yaml builtin MODELS model.pte")
    export(scale_add, call("aten::relu.out", x, x))
    # So that the registry is built without the library behind it.
    cmake_configure(project, build, "-DEDGEKERN_ISA=generic", "-DCMAKE_OPTIMIZE_DEPENDENCIES=ON")
    assert compiled_builtins() == ["relu"]

    export(scale_add, call("aten::_softmax.out", x, 1, False, x))
    assert compiled_builtins() == ["softmax"]

    export(scale_add, call("aten::erfinv.out", x, x))
    assert "missing operator aten::erfinv.out" in run("cmake", "--build", build, status=1).stdout

    edit(project / "CMakeLists.txt", "model.pte", "model.pte PROVIDED erfinv.out OPS relu.out")
    assert compiled_builtins() == ["relu"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("my-ops YAML ops.yaml", "C++ namespace"),
        ("my_ops ops.yaml", "unknown arguments: ops.yaml"),
        ("my_ops YAML ops.yaml RUNTIME tflite", "not 'tflite'"),
        ("my_ops YAML ops.yaml DEVICES CPU GPU", "DEVICES takes CPU, CUDA or both"),
        ("my_ops YAML ops.yaml DEVICES CUDA RUNTIME executorch", "need RUNTIME edgekern"),
        ("my_ops YAML ops.yaml MODELS ${unset}", "names no model"),
        ("my_ops YAML ops.yaml RUNTIME executorch", "find_package(executorch) first"),
    ],
)
def test_a_wrong_call_says_why(project, arguments, words):
    edit(project / "CMakeLists.txt", "my_ops\n  YAML ops.yaml", arguments)
    package = f"-Dedgekern_DIR={ROOT / 'cmake'}"
    done = run("cmake", "-S", project, "-B", project / "build", "-GNinja", package, status=1)
    assert words in " ".join(done.stderr.split())
