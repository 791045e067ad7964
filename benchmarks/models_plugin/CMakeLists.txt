# The built-in kernels that MODELS need, as a library that ExecuTorch's runtime can load.
cmake_minimum_required(VERSION 3.28)
project(models_plugin LANGUAGES CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Werror)
find_package(executorch CONFIG REQUIRED)
find_package(edgekern CONFIG REQUIRED)

edgekern_add_registry(ours YAML builtin MODELS ${MODELS} RUNTIME executorch)
add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE ours edgekern::threads)
