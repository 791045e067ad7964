# What every microcontroller's toolchain shares. CMAKE_CXX_COMPILER is a GCC.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

# The C driver links, since nothing needs libstdc++, and Debian's is 1.5 GB.
string(REGEX REPLACE "g\\+\\+$" "gcc" CMAKE_C_COMPILER "${CMAKE_CXX_COMPILER}")
set(CMAKE_CXX_LINK_EXECUTABLE
    "\"${CMAKE_C_COMPILER}\" <FLAGS> <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES> -lm")
# Without that library nothing can throw, but a project's own C++ would still pull the unwinder in.
if(NOT CMAKE_CXX_FLAGS_INIT MATCHES "exceptions")
  string(APPEND CMAKE_CXX_FLAGS_INIT " -fno-exceptions")
endif()

# Debian's compiler for RISC-V has picolibc as its C library, and no C++ headers. The few that we
# use hold nothing about the processor, so those of its compiler for Arm serve.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^riscv" AND NOT CMAKE_CXX_FLAGS_INIT MATCHES "picolibc")
  file(GLOB _headers /usr/include/newlib/c++/*/cstddef)
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -E -x c++ -include cstddef /dev/null
                  RESULT_VARIABLE _lacks_headers OUTPUT_QUIET ERROR_QUIET)
  if(_lacks_headers AND _headers)
    list(GET _headers -1 _headers)
    cmake_path(GET _headers PARENT_PATH _headers)
    set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${_headers}" "${_headers}/arm-none-eabi")
    string(APPEND CMAKE_CXX_FLAGS_INIT " --specs=picolibc.specs")
  endif()
endif()
set(CMAKE_C_FLAGS_INIT "${CMAKE_CXX_FLAGS_INIT}")
set(CMAKE_ASM_FLAGS_INIT "${CMAKE_CXX_FLAGS_INIT}")
