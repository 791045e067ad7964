# Everything that the built-in operators share. Their entry points, in cpu/ops/, are compiled by
# each registry that selects them.
set(EDGEKERN_ISA auto CACHE STRING "Instruction set of the built-in kernels")
set(isas auto generic avx2 avx512 neon)
set_property(CACHE EDGEKERN_ISA PROPERTY STRINGS ${isas})
if(NOT EDGEKERN_ISA IN_LIST isas)
  list(JOIN isas ", " isas)
  message(FATAL_ERROR "EDGEKERN_ISA is '${EDGEKERN_ISA}', but must be one of: ${isas}")
endif()

# The compiler knows the target better than CMAKE_SYSTEM_PROCESSOR, which ignores flags like -m32.
function(_edgekern_compiler_targets condition result)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  check_cxx_source_compiles("#if !(${condition})\n#error\n#endif\nint main() {}" ${result})
endfunction()

_edgekern_compiler_targets("__x86_64__ && __SSE2__" EDGEKERN_TARGET_IS_X86_64)
if(EDGEKERN_TARGET_IS_X86_64)
  set(possible generic avx2 avx512)
  set(paths ${possible})
else()
  _edgekern_compiler_targets("__aarch64__ && __ARM_NEON" EDGEKERN_TARGET_HAS_NEON)
  if(EDGEKERN_TARGET_HAS_NEON)
    set(possible generic neon)
  else()
    set(possible generic)
  endif()
  list(GET possible -1 paths)
endif()
if(EDGEKERN_ISA IN_LIST possible)
  set(paths ${EDGEKERN_ISA})
elseif(NOT EDGEKERN_ISA STREQUAL "auto")
  list(JOIN possible ", " possible)
  message(FATAL_ERROR
    "EDGEKERN_ISA is ${EDGEKERN_ISA}, but this compiler's target allows only: auto, ${possible}")
endif()

add_library(edgekern_kernels STATIC
  cpu/activation.cpp
  cpu/average_pool.cpp
  cpu/batch_norm.cpp
  cpu/clamp.cpp
  cpu/convolution.cpp
  cpu/convolution_call.cpp
  cpu/convolution_direct.cpp
  cpu/gemm.cpp
  cpu/isa.cpp
  cpu/linear.cpp
  cpu/loop_nest.cpp
  cpu/softmax.cpp
  cpu/strided_copy.cpp
  cpu/transpose.cpp)
add_library(edgekern::kernels ALIAS edgekern_kernels)
set_target_properties(edgekern_kernels PROPERTIES EDGEKERN_PATHS "${paths}")

# Adds each source to `target` once for every path. CMake gives a file one set of flags in a
# directory, so each path gets a file of its own that includes the source.
function(_edgekern_add_tuned_sources target)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx512f -mfma)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # At -Os, GCC leaves out vzeroupper, which slows all SSE code that follows severalfold.
    list(APPEND flags_avx2 -O2)
    list(APPEND flags_avx512 -O2)
    # Its early scheduler hoists so many loads that the GEMM's sums no longer fit the registers.
    set(flags_neon -fno-schedule-insns)
  endif()
  get_target_property(paths edgekern_kernels EDGEKERN_PATHS)
  foreach(path IN LISTS paths)
    string(TOUPPER "EDGEKERN_SIMD_${path}" macro)
    foreach(source IN LISTS ARGN)
      cmake_path(GET source STEM stem)
      set(file "${CMAKE_CURRENT_BINARY_DIR}/${stem}_${path}.cpp")
      file(CONFIGURE OUTPUT "${file}" CONTENT "#define @macro@\n#include \"@source@\"\n" @ONLY)
      set_source_files_properties("${file}" PROPERTIES COMPILE_OPTIONS "${flags_${path}}")
      target_sources(${target} PRIVATE "${file}")
    endforeach()
  endforeach()
endfunction()

_edgekern_add_tuned_sources(edgekern_kernels
  cpu/tuned/convolution.cpp
  cpu/tuned/exponentials.cpp
  cpu/tuned/gemm.cpp
  cpu/tuned/gemv.cpp
  cpu/tuned/lines.cpp)

target_include_directories(edgekern_kernels PUBLIC .)
target_link_libraries(edgekern_kernels PUBLIC edgekern::runtime)
_edgekern_embedded_options(edgekern_kernels)
list(LENGTH paths path_count)
if(path_count EQUAL 1)
  target_compile_definitions(edgekern_kernels PRIVATE EDGEKERN_ONLY_ISA=${paths})
endif()

# One file's flags must not reach another, as they would in a unity build.
set_target_properties(edgekern_kernels PROPERTIES UNITY_BUILD OFF)

# These follow the project's own flags, and so win over them: the kernels are always optimised, for
# size if that was asked for, and they rely on NaN, infinity and the order of additions.
if(CMAKE_CXX_FLAGS MATCHES "(^| )-O[sz]")
  set(level -Os)
else()
  set(level "$<IF:$<CONFIG:MinSizeRel>,-Os,-O2>")
endif()
target_compile_options(edgekern_kernels PRIVATE
  ${level} -fno-fast-math -fno-math-errno -ffp-contract=fast)
# On 32-bit Arm, GCC remarks on each ArrayRef<int64_t> argument that its ABI changed in GCC 7.
target_compile_options(edgekern_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
