# cmake -S . -B build -Dedgekern_DIR="$(edgekern cmake-dir)"
# cmake --build build && ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.21)
project(my_ops LANGUAGES CXX)

find_package(edgekern CONFIG REQUIRED)

# Add `builtin` after ops.yaml for edgekern's own kernels.
edgekern_add_registry(my_ops
  YAML ops.yaml
  SOURCES kernels.cpp)

add_executable(my_ops_test test.cpp)
target_link_libraries(my_ops_test PRIVATE my_ops)

enable_testing()
add_test(NAME scale_add COMMAND my_ops_test)
