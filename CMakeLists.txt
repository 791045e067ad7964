cmake_minimum_required(VERSION 3.21)
project(edgekern LANGUAGES C CXX)

option(EDGEKERN_BUILD_TESTS "Build edgekern's C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(EDGEKERN_SANITIZE "Build edgekern's own tests and libraries with ASan and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Wall -Wextra -Werror)
endif()
if(EDGEKERN_SANITIZE)
  set(EDGEKERN_DEBUG_CHECKS ON)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

# Inside another project, only what its registries link gets built.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()
include(cmake/EdgekernRegistry.cmake)
include(cmake/EdgekernModel.cmake)
add_subdirectory(runtime ${on_demand})
add_subdirectory(kernels ${on_demand})

if(EDGEKERN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
