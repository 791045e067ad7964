option(EDGEKERN_EMULATE_AVX512 "With EDGEKERN_ISA=avx512, run that path's source on AVX2" OFF)
find_package(Threads REQUIRED)

# The references are slow without optimisation, above all under an emulator.
add_library(kernel_test_support STATIC support.cpp)
target_compile_options(kernel_test_support PRIVATE -O1)
target_include_directories(kernel_test_support PUBLIC . ..)
target_link_libraries(kernel_test_support PUBLIC edgekern::kernels Threads::Threads)

add_custom_target(kernel_tests)
foreach(name convolution layers math matrix movement)
  edgekern_test(kernels_${name}_test SOURCES ${name}_test.cpp LIBRARIES kernel_test_support)
  add_dependencies(kernel_tests kernels_${name}_test)
endforeach()
edgekern_add_registry(table YAML pointwise.yaml)
target_link_libraries(kernels_layers_test PRIVATE table)

if(EDGEKERN_SANITIZE)
  edgekern_sanitize_quickly(edgekern_kernels)
  edgekern_sanitize_quickly(edgekern_launch)
endif()

# This test compiles exp itself, as the library would.
_edgekern_add_tuned_sources(kernels_math_test SOURCES simd_probe.cpp)
foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS)
  set_property(TARGET kernels_math_test APPEND PROPERTY ${property}
    "$<TARGET_PROPERTY:edgekern_kernels,${property}>")
endforeach()

if(EDGEKERN_EMULATE_AVX512)
  foreach(target edgekern_kernels edgekern_launch kernels_math_test ops table)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "_avx512\\.cpp$")
    set_source_files_properties(${sources} TARGET_DIRECTORY ${target} PROPERTIES COMPILE_OPTIONS
      "-mavx2;-mfma;-mf16c;-Wno-psabi;-include;${CMAKE_CURRENT_SOURCE_DIR}/emulated_avx512.h")
  endforeach()
endif()
