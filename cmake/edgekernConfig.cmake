# find_package(edgekern CONFIG). The runtime and the kernels ship as source, and are compiled by the
# calling project's own toolchain, only when a registry needs them.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(edgekern_FOUND FALSE)
  set(edgekern_NOT_FOUND_MESSAGE "edgekern needs CMake 3.21 or newer.")
  return()
endif()

enable_language(CXX)
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernRegistry.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernModel.cmake")

if(NOT TARGET edgekern_runtime)
  foreach(_edgekern_part runtime kernels)
    add_subdirectory("${CMAKE_CURRENT_LIST_DIR}/../${_edgekern_part}"
                     "${CMAKE_BINARY_DIR}/_edgekern/${_edgekern_part}" EXCLUDE_FROM_ALL)
  endforeach()
endif()
