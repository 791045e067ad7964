# edgekern_test(NAME SOURCES ... LIBRARIES ...) builds one test program and registers it with CTest.
function(edgekern_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name} PRIVATE edgekern::runtime ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(kernels)
add_subdirectory(runtime)
