# Everything that the built-in operators share. Their entry points, in cpu/ops/, are compiled by
# each registry that selects them.
include(../cmake/EdgekernIsa.cmake)
include(../cmake/EdgekernPython.cmake)

set(EDGEKERN_ISA auto CACHE STRING "Instruction set of the built-in and Python kernels")
set(isas auto generic avx2 avx512 neon helium)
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
  _edgekern_compiler_targets("__ARM_FEATURE_MVE & 2" EDGEKERN_TARGET_HAS_HELIUM)
  if(EDGEKERN_TARGET_HAS_NEON)
    set(possible generic neon)
  elseif(EDGEKERN_TARGET_HAS_HELIUM)
    set(possible generic helium)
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

# The little that Python kernels need, apart so that they can do without the rest.
add_library(edgekern_launch STATIC
  cpu/convert.cpp
  cpu/dtypes.cpp
  cpu/isa.cpp
  cpu/shape.cpp
  tile/launch.cpp
  tile/pointwise.cpp
  tile/pointwise_unary.cpp
  tile/sweep.cpp)
set_target_properties(edgekern_launch PROPERTIES EDGEKERN_PATHS "${paths}")
target_link_libraries(edgekern_launch PUBLIC edgekern::runtime)
_edgekern_add_tuned_sources(edgekern_launch SOURCES cpu/tuned/casts.cpp)

add_library(edgekern_kernels STATIC
  cpu/activation.cpp
  cpu/blocked_arithmetic.cpp
  cpu/blocked_product.cpp
  cpu/convolution.cpp
  cpu/convolution_blocks.cpp
  cpu/convolution_call.cpp
  cpu/convolution_gradients.cpp
  cpu/convolution_operands.cpp
  cpu/gemm.cpp
  cpu/linear.cpp
  cpu/loop_nest.cpp
  cpu/matrix_product.cpp
  cpu/mixed_product.cpp
  cpu/movement/converting_copy.cpp
  cpu/movement/flattened.cpp
  cpu/movement/generate.cpp
  cpu/movement/lookup.cpp
  cpu/movement/movers.cpp
  cpu/movement/nonzeros.cpp
  cpu/movement/random.cpp
  cpu/movement/random_seed.cpp
  cpu/quantization.cpp
  cpu/quantized_matrix.cpp
  cpu/quantized_runs.cpp
  cpu/strided_copy.cpp
  cpu/transpose.cpp
  cpu/view.cpp)
target_sources(edgekern_kernels PRIVATE
  cpu/norm/batch_norm.cpp
  cpu/norm/converting_softmax.cpp
  cpu/norm/normalize.cpp
  cpu/norm/softmax.cpp
  cpu/reduce/any.cpp
  cpu/reduce/arguments.cpp
  cpu/reduce/distances.cpp
  cpu/reduce/extremes.cpp
  cpu/reduce/float_lines.cpp
  cpu/reduce/moments.cpp
  cpu/reduce/reduction.cpp
  cpu/reduce/top.cpp
  cpu/reduce/totals.cpp
  cpu/window/average_pool.cpp
  cpu/window/blend.cpp
  cpu/window/converting_average_pool.cpp
  cpu/window/grid_sample.cpp
  cpu/window/images.cpp
  cpu/window/max_pool.cpp
  cpu/window/resize.cpp)
add_library(edgekern::kernels ALIAS edgekern_kernels)
target_link_libraries(edgekern_kernels PUBLIC edgekern_launch)

# What cpu/tuned/curves.h declares. As with a registry, a stamp says when the generator last ran.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
_edgekern_generator(edgekern.cli.curves command inputs)
add_custom_command(
  OUTPUT "${generated}/curves.stamp"
  BYPRODUCTS "${generated}/curves.cpp"
  COMMAND ${command} "${generated}/curves.cpp"
  COMMAND "${CMAKE_COMMAND}" -E touch "${generated}/curves.stamp"
  DEPENDS ${inputs} cpu/tuned/curves.h python/complex_numbers.py python/pointwise.py
  COMMENT "Generating activations from the pointwise table"
  VERBATIM)
add_custom_target(edgekern_curves DEPENDS "${generated}/curves.stamp")
add_dependencies(edgekern_kernels edgekern_curves)
target_include_directories(edgekern_kernels PRIVATE "${generated}")

_edgekern_add_tuned_sources(edgekern_kernels SOURCES
  curves.cpp
  cpu/tuned/blend.cpp
  cpu/tuned/convolution.cpp
  cpu/tuned/convolution_interleaved.cpp
  cpu/tuned/epilogue.cpp
  cpu/tuned/exponentials.cpp
  cpu/tuned/folds.cpp
  cpu/tuned/pooling.cpp
  cpu/tuned/gemm.cpp
  cpu/tuned/gemm_copy.cpp
  cpu/tuned/gemm_tile.cpp
  cpu/tuned/gemm_wide.cpp
  cpu/tuned/gemv.cpp
  cpu/tuned/quantization.cpp
  cpu/tuned/rows.cpp
  cpu/tuned/transpose.cpp
  cpu/tuned/lines.cpp)

_edgekern_kernel_flags(flags)
if(EDGEKERN_TARGET_IS_X86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC would clear and copy small structures with string instructions, which are slow to start.
  _edgekern_is_for_size(for_size)
  list(APPEND flags "$<$<NOT:${for_size}>:-mstringop-strategy=libcall>")
endif()
list(LENGTH paths path_count)
foreach(target edgekern_launch edgekern_kernels)
  target_include_directories(${target} PUBLIC .)
  _edgekern_embedded_options(${target})
  target_compile_options(${target} PRIVATE ${flags})
  if(path_count EQUAL 1)
    target_compile_definitions(${target} PRIVATE EDGEKERN_ONLY_ISA=${paths})
  endif()
  # Files have private names in common.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
endforeach()
