# The program that `edgekern run` builds round a compiled model.
cmake_minimum_required(VERSION 3.21)
project(runner LANGUAGES CXX)
find_package(edgekern CONFIG REQUIRED)

add_subdirectory("${CMAKE_BINARY_DIR}/generated/${MODEL}" "${CMAKE_BINARY_DIR}/models/${MODEL}")
target_sources(${MODEL} PRIVATE ${KERNEL_SOURCES})

file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/the_model.h" CONTENT [[
#include <@MODEL@/model.h>
#define MODEL(name) @MODEL@_##name
]] @ONLY)
add_library(harness OBJECT harness.cpp)
target_link_libraries(harness PUBLIC edgekern::runtime edgekern::threads)
add_executable(runner main.cpp)
target_include_directories(runner PRIVATE "${CMAKE_BINARY_DIR}")
target_link_libraries(runner PRIVATE harness ${MODEL})
target_link_options(runner PRIVATE -Wl,--gc-sections)
