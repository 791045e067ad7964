"""The ready pool is free of data races, and links into a C program without libstdc++."""

import platform

from support.native import compile_cpp
from support.tools import ROOT, run, write

POOL = ROOT / "runtime/hosted/thread_pool.cpp"
C_PROGRAM = """
#include <edgekern/thread_pool.h>

static void square(void* state, size_t index) { ((size_t*)state)[index] = index * index; }

int main(void) {
  edgekern_thread_pool pool;
  edgekern_resources resources = {0};
  size_t squares[4];
  edgekern_thread_pool_init(&pool, 2);
  edgekern_thread_pool_lend(&pool, &resources);
  resources.parallel_for(resources.pool, 4, square, squares);
  edgekern_thread_pool_destroy(&pool);
  return (int)(squares[0] + squares[1] + squares[2] + squares[3]);
}
"""


def test_thread_sanitizer_finds_no_race(tmp_path):
    sources = (POOL, ROOT / "tests/cpp/runtime/thread_pool_test.cpp", f"-I{ROOT / 'tests/cpp'}")
    compile_cpp("-fsanitize=thread", "-g1", "-pthread", *sources, "-o", tmp_path / "test")
    # The sanitizer's fixed address ranges clash with the widest address randomisation.
    done = run("setarch", platform.machine(), "-R", tmp_path / "test")
    assert "0 did not" in done.stdout
    assert "ThreadSanitizer" not in done.stderr


def test_a_c_program_uses_the_pool(tmp_path):
    compile_cpp("-c", "-fno-exceptions", POOL, "-o", tmp_path / "pool.o")
    write(tmp_path / "main.c", C_PROGRAM)
    flags = ("-std=c99", "-pedantic", "-Werror", "-pthread", f"-I{ROOT / 'runtime/include'}")
    run("gcc", *flags, tmp_path / "main.c", tmp_path / "pool.o", "-o", tmp_path / "app")
    run(tmp_path / "app", status=0 + 1 + 4 + 9)
