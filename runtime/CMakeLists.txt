option(EDGEKERN_NO_MESSAGES "Leave error text out of the binary; error codes remain" OFF)
option(EDGEKERN_DEBUG_CHECKS "Check indices into tensors' sizes and lists at run time" OFF)

add_library(edgekern_runtime STATIC
  src/boxed_call.cpp
  src/call_scope.cpp
  src/error.cpp
  src/platform.cpp
  src/registry.cpp)
add_library(edgekern::runtime ALIAS edgekern_runtime)

target_include_directories(edgekern_runtime PUBLIC include)
target_compile_definitions(edgekern_runtime PUBLIC
  $<$<BOOL:${EDGEKERN_NO_MESSAGES}>:EDGEKERN_NO_MESSAGES>
  $<$<BOOL:${EDGEKERN_DEBUG_CHECKS}>:EDGEKERN_DEBUG_CHECKS>)
_edgekern_embedded_options(edgekern_runtime)
_edgekern_default_optimization(edgekern_runtime)

# Needs POSIX threads, so it is built only for those who link it.
add_library(edgekern_threads STATIC EXCLUDE_FROM_ALL hosted/thread_pool.cpp)
add_library(edgekern::threads ALIAS edgekern_threads)
target_include_directories(edgekern_threads PUBLIC include)
target_link_options(edgekern_threads INTERFACE -pthread)
set_target_properties(edgekern_threads PROPERTIES POSITION_INDEPENDENT_CODE ON)
_edgekern_embedded_options(edgekern_threads)
_edgekern_default_optimization(edgekern_threads)
