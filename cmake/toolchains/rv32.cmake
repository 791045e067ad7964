set(EDGEKERN_DEFAULT_TARGET rv32)
include("${CMAKE_CURRENT_LIST_DIR}/detail/from_target.cmake")
