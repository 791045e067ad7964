# The functions of ExecuTorch's tools/cmake/Codegen.cmake, run by edgekern. Include this file in
# place of that one. docs/migration.md describes them.
#
# They find each other's files in ${CMAKE_CURRENT_BINARY_DIR}/<LIB_NAME>/.
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "edgekern needs CMake 3.21 or newer.")
endif()
cmake_policy(VERSION 3.21)

# Projects get ExecuTorch's other helpers through its Codegen.cmake, so they come with ours too.
if(EXISTS "${EXECUTORCH_ROOT}/tools/cmake/Utils.cmake")
  include("${EXECUTORCH_ROOT}/tools/cmake/Utils.cmake")
endif()

# The functions have no include guard: whichever Codegen.cmake came last defines them.
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernPython.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/codegen/Generate.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/codegen/Libraries.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/codegen/FileLists.cmake")
