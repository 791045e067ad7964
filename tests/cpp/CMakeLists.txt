# edgekern_test(NAME SOURCES ... LIBRARIES ...) builds one test program and registers it with CTest.
function(edgekern_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name} PRIVATE edgekern::runtime ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Keeps a sanitized build of kernels short. Plain code is not optimised. Vector code is, and goes
# without the checks that would force each of its temporaries into memory.
function(edgekern_sanitize_quickly target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/]")
  foreach(source IN LISTS sources)
    set(flags -O0)
    if(source MATCHES "/${target}_tuned/")
      set(flags -O1 -g0 -fno-sanitize=null,alignment,object-size,pointer-overflow
                -fno-sanitize-address-use-after-scope)
    endif()
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY
      COMPILE_OPTIONS ${flags})
  endforeach()
endfunction()

add_subdirectory(../operator_suite/runner operator_runner EXCLUDE_FROM_ALL)
add_subdirectory(kernels)
add_subdirectory(runtime)
