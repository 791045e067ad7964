# Two programs that differ only in the built-in kernels: those that MODEL needs, or all of them.
cmake_minimum_required(VERSION 3.28)
project(code_size LANGUAGES CXX)
# As firmware is built.
add_compile_options(-fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -fno-pie)
add_link_options(-Wl,--gc-sections -no-pie)
find_package(edgekern CONFIG REQUIRED)

set(RUNTIME edgekern CACHE STRING "edgekern or executorch")
if(RUNTIME STREQUAL "executorch")
  find_package(executorch CONFIG REQUIRED)
endif()
if(MODEL)
  set(selection MODELS "${MODEL}")
endif()
edgekern_add_registry(ours YAML builtin ${selection} RUNTIME ${RUNTIME})

add_executable(without main.cpp)
add_executable(with main.cpp)
target_compile_definitions(with PRIVATE WITH_KERNELS)
target_link_libraries(with PRIVATE ours)
