# How kernels are compiled: always optimised, and their vector code once for each instruction set.
include_guard(GLOBAL)

# Gives a generator expression for whether the project optimises for size.
function(_edgekern_is_for_size out)
  if(CMAKE_CXX_FLAGS MATCHES "(^| )-O[sz]")
    set(${out} 1 PARENT_SCOPE)
  else()
    set(${out} "$<CONFIG:MinSizeRel>" PARENT_SCOPE)
  endif()
endfunction()

# These follow the project's own flags, and so win over them: kernels are always optimised, for size
# if that was asked for, and they rely on NaN, infinity and the order of additions.
function(_edgekern_kernel_flags out)
  _edgekern_is_for_size(for_size)
  set(${out} "$<IF:${for_size},-Os,-O2>" "$<${for_size}:-DEDGEKERN_FOR_SIZE>"
      -fno-fast-math -fno-math-errno -ffp-contract=fast PARENT_SCOPE)
endfunction()

# Adds each of SOURCES to `target` once for every path, with FLAGS before the path's own. CMake
# gives a file one set of flags in a directory, so each path gets a file that includes the source.
# If FILES is given, that variable gets their names.
function(_edgekern_add_tuned_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 tuned "" "FILES" "SOURCES;FLAGS")
  set(flags_avx2 -mavx2 -mfma -mf16c)
  set(flags_avx512 -mavx512f -mfma -mf16c)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # At -Os, GCC leaves out vzeroupper, which slows all SSE code that follows severalfold. With no
    # block counted as hot, -O2 gives nearly the same code, and keeps it.
    _edgekern_is_for_size(for_size)
    set(small --param=hot-bb-frequency-fraction=0 -fno-align-functions -fno-tree-ch
              -fno-tree-pre -freorder-blocks-algorithm=simple)
    list(TRANSFORM small REPLACE ".+" "$<${for_size}:\\0>")
    list(APPEND flags_avx2 -O2 ${small})
    list(APPEND flags_avx512 -O2 ${small})
    # Its early scheduler hoists so many loads that the GEMM's sums no longer fit the registers.
    set(flags_neon -fno-schedule-insns)
    set(flags_helium -fno-schedule-insns)
  endif()
  get_target_property(paths edgekern_launch EDGEKERN_PATHS)
  set(files "")
  foreach(path IN LISTS paths)
    string(TOUPPER "EDGEKERN_SIMD_${path}" macro)
    set(flags ${tuned_FLAGS} ${flags_${path}})
    foreach(source IN LISTS tuned_SOURCES)
      cmake_path(GET source STEM stem)
      set(file "${CMAKE_CURRENT_BINARY_DIR}/${target}_tuned/${stem}_${path}.cpp")
      file(CONFIGURE OUTPUT "${file}" CONTENT "#define @macro@\n#include <@source@>\n" @ONLY)
      # One file's flags must not reach another, as they would in a unity build.
      set_source_files_properties("${file}" PROPERTIES COMPILE_OPTIONS "${flags}"
        SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
      list(APPEND files "${file}")
    endforeach()
  endforeach()
  target_sources(${target} PRIVATE ${files})
  if(tuned_FILES)
    set(${tuned_FILES} ${files} PARENT_SCOPE)
  endif()
endfunction()
