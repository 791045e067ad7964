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
# Two names, so that one tree keeps the objects of both.
if(ON_CUDA)
  set(harness edgekern_cuda_harness)
else()
  set(harness harness)
endif()
add_library(${harness} OBJECT harness.cpp transport.cpp)
target_link_libraries(${harness} PUBLIC edgekern::runtime)
add_executable(runner model.cpp)
target_include_directories(runner PRIVATE "${CMAKE_BINARY_DIR}")
target_link_libraries(runner PRIVATE ${harness} ${MODEL})
target_link_options(runner PRIVATE -Wl,--gc-sections)

if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
  target_sources(${harness} PRIVATE board.cpp $<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},arm>,cortex_m,riscv>.cpp)
  foreach(target ${harness} runner ${MODEL})
    _edgekern_embedded_options(${target})
  endforeach()
  target_compile_options(${harness} PRIVATE -Os -fno-builtin)
  list(TRANSFORM ADDRESSES PREPEND -Wl,--defsym=)
  target_link_options(runner PRIVATE -nostartfiles ${ADDRESSES} "-T${CMAKE_SOURCE_DIR}/board.ld")
  set_target_properties(runner PROPERTIES LINK_DEPENDS "${CMAKE_SOURCE_DIR}/board.ld")
else()
  target_sources(${harness} PRIVATE hosted.cpp)
  target_compile_options(${harness} PRIVATE ${_EDGEKERN_SECTION_FLAGS})
  target_link_libraries(${harness} PUBLIC edgekern::threads edgekern::file_transport)
endif()
if(ON_CUDA)
  target_sources(${harness} PRIVATE cuda.cpp)
  target_compile_definitions(${harness} PUBLIC RUNNER_ON_CUDA)
  target_link_libraries(${harness} PUBLIC edgekern::cudart)
endif()
