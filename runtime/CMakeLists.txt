option(EDGEKERN_NO_MESSAGES "Leave error text out of the binary; error codes remain" OFF)
option(EDGEKERN_DEBUG_CHECKS "Check indices into tensors' sizes and lists at run time" OFF)

add_library(edgekern_runtime STATIC
  src/boxed_call.cpp
  src/call_scope.cpp
  src/error.cpp
  src/platform.cpp
  src/registry.cpp
  transports/dma.cpp)
add_library(edgekern::runtime ALIAS edgekern_runtime)

target_include_directories(edgekern_runtime PUBLIC include)
target_compile_definitions(edgekern_runtime PUBLIC
  $<$<BOOL:${EDGEKERN_NO_MESSAGES}>:EDGEKERN_NO_MESSAGES>
  $<$<BOOL:${EDGEKERN_DEBUG_CHECKS}>:EDGEKERN_DEBUG_CHECKS>)
_edgekern_embedded_options(edgekern_runtime)
_edgekern_default_optimization(edgekern_runtime)

# These need POSIX threads, so they are built only for those who link them.
add_library(edgekern_threads STATIC EXCLUDE_FROM_ALL hosted/thread_pool.cpp)
add_library(edgekern_file_transport STATIC EXCLUDE_FROM_ALL
  transports/checked_file.cpp
  transports/file.cpp)
target_link_libraries(edgekern_file_transport PUBLIC edgekern_runtime)
foreach(name threads file_transport)
  add_library(edgekern::${name} ALIAS edgekern_${name})
  target_include_directories(edgekern_${name} PUBLIC include)
  target_link_options(edgekern_${name} INTERFACE -pthread)
  set_target_properties(edgekern_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  _edgekern_embedded_options(edgekern_${name})
  _edgekern_default_optimization(edgekern_${name})
endforeach()
# Every byte that is read goes through its checksum.
set_source_files_properties(transports/checked_file.cpp PROPERTIES COMPILE_OPTIONS -O2)
