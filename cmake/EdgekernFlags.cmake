# Compiler settings shared by the runtime, the built-in kernels and generated registries.
include_guard(GLOBAL)

# GCC for 32-bit Arm notes a change to its ABI, made in 2017, at each ArrayRef<int64_t> parameter.
set(_edgekern_flags -ffunction-sections -fdata-sections $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
# nvcc refuses the host compiler's flags.
set(_edgekern_unless_cuda "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:\\0>")
list(TRANSFORM _edgekern_flags REPLACE ".+" "${_edgekern_unless_cuda}")
set(_EDGEKERN_SECTION_FLAGS ${_edgekern_flags} CACHE INTERNAL "Lets the linker drop what is unused")
set(_edgekern_flags -fno-exceptions -fno-rtti -fno-threadsafe-statics)
list(TRANSFORM _edgekern_flags REPLACE ".+" "${_edgekern_unless_cuda}")
set(_EDGEKERN_BARE_FLAGS ${_edgekern_flags} CACHE INTERNAL "Leaves nothing that needs libstdc++")

# Our own code is only useful optimised, so it gets -O2 when the project chose no level at all.
if(CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  set(_EDGEKERN_DEFAULT_LEVEL "" CACHE INTERNAL "")
else()
  set(_EDGEKERN_DEFAULT_LEVEL "$<$<CONFIG:>:-O2>" CACHE INTERNAL "")
endif()

# Makes a target fit for firmware.
function(_edgekern_embedded_options target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_compile_options(${target} PRIVATE ${_EDGEKERN_SECTION_FLAGS} ${_EDGEKERN_BARE_FLAGS})
endfunction()

function(_edgekern_default_optimization target)
  target_compile_options(${target} PRIVATE ${_EDGEKERN_DEFAULT_LEVEL})
endfunction()
