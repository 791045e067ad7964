# edgekern_test(NAME SOURCES ... LIBRARIES ...) builds one test program and registers it with CTest.
function(edgekern_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name} PRIVATE edgekern::runtime ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Sanitizers take ten times as long to instrument the unrolled loops of an optimised build.
function(edgekern_unoptimised target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS -O0)
endfunction()

add_subdirectory(../operator_suite/runner operator_runner EXCLUDE_FROM_ALL)
add_subdirectory(kernels)
add_subdirectory(runtime)
