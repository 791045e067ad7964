# The built-in kernels that MODEL needs, as a library that ExecuTorch's runtime can load.
cmake_minimum_required(VERSION 3.28)
project(dscnn_plugin LANGUAGES CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(executorch CONFIG REQUIRED)
find_package(edgekern CONFIG REQUIRED)

edgekern_add_registry(ours YAML builtin MODELS "${MODEL}" RUNTIME executorch)
add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE ours)
