set(EDGEKERN_TEST_OPS "" CACHE STRING "The built-in operators that operator_runner can replay")
edgekern_add_registry(ops YAML builtin OPS ${EDGEKERN_TEST_OPS})

find_package(Threads REQUIRED)
add_executable(operator_runner cases.cpp main.cpp placement.cpp verdict.cpp)
target_link_libraries(operator_runner PRIVATE ops Threads::Threads)
# The runner's own loops need no sanitizers, and would take most of the time with them.
target_compile_options(operator_runner PRIVATE -O2 -fno-fast-math -fno-sanitize=all)
target_link_options(operator_runner PRIVATE -fno-fast-math)
set_target_properties(operator_runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(EDGEKERN_SANITIZE)
  target_compile_definitions(operator_runner PRIVATE SANITIZE)
  edgekern_sanitize_quickly(ops)
endif()
