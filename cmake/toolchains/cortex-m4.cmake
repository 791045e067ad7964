set(EDGEKERN_DEFAULT_TARGET cortex-m4)
include("${CMAKE_CURRENT_LIST_DIR}/detail/from_target.cmake")
