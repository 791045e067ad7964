cmake_minimum_required(VERSION 3.28)
project(operator_suite LANGUAGES CXX)

option(SANITIZE "Build with ASan and UBSan" OFF)
add_compile_options(-Wall -Wextra -Werror)
if(SANITIZE)
  set(EDGEKERN_DEBUG_CHECKS ON)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(edgekern CONFIG REQUIRED)
find_package(Threads REQUIRED)
edgekern_add_registry(ops YAML builtin OPS ${OPS})

add_executable(runner cases.cpp main.cpp placement.cpp verdict.cpp)
target_compile_options(runner PRIVATE -O2)
target_link_libraries(runner PRIVATE ops Threads::Threads)

if(SANITIZE)
  # The runner's own loops need no checks, and would take most of the time.
  target_compile_options(runner PRIVATE -fno-sanitize=all)
  target_compile_definitions(runner PRIVATE SANITIZE)
  # Sanitizers take ten times as long to instrument the unrolled loops of an optimised build.
  foreach(target ops edgekern_kernels)
    get_target_property(sources ${target} SOURCES)
    get_target_property(folder ${target} SOURCE_DIR)
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
    set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS -O0)
  endforeach()
endif()
