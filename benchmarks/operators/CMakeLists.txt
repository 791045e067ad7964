cmake_minimum_required(VERSION 3.28)
project(operators LANGUAGES CXX)
find_package(executorch CONFIG REQUIRED)
find_package(edgekern CONFIG REQUIRED)

edgekern_add_registry(ours YAML builtin OPS ${OPS} RUNTIME executorch)
add_executable(operators main.cpp)
target_link_libraries(operators PRIVATE ours ${CMAKE_DL_LIBS})
