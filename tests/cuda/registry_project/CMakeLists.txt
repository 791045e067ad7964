# Every CUDA registry of the tests, in one project, so that they share the runtime.
cmake_minimum_required(VERSION 3.21)
project(cuda_registries LANGUAGES CXX)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
add_link_options(-Wl,--no-undefined)
find_package(edgekern CONFIG REQUIRED)

add_subdirectory(../../../examples/cuda example)

# The .cu file is what turns CUDA on.
edgekern_add_registry(user_ops YAML ops.yaml SOURCES kernels.cu LOADABLE)

edgekern_add_registry(fused_ops YAML builtin DEVICES CUDA LOADABLE)
