# Compiler settings shared by the runtime, the built-in kernels and generated registries.
include_guard(GLOBAL)

# Makes a target fit for firmware: the linker can drop what is unused, and nothing needs libstdc++.
function(_edgekern_embedded_options target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_compile_options(${target} PRIVATE
    -ffunction-sections -fdata-sections
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
endfunction()

# Our own code is only useful optimised, so it gets -O2 when the project chose no level at all.
function(_edgekern_default_optimization target)
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O2>")
  endif()
endfunction()
