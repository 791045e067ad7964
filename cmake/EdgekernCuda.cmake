# CUDA on demand: nothing here runs, and no toolkit is needed, until a target asks for it.
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernPython.cmake")

# Lets `target` hold .cu files, and links it and its users to the shared CUDA runtime.
#   CUBLASLT         links cuBLASLt too
#   ARCHITECTURES    as in CUDA_ARCHITECTURES; a plain number gives both machine code and PTX
# Call it in the directory that made the target.
function(_edgekern_cuda_target target)
  cmake_parse_arguments(PARSE_ARGV 1 cuda "CUBLASLT" "" "ARCHITECTURES")
  if(NOT cuda_ARCHITECTURES)
    # Jetson Orin and Hopper.
    _edgekern_cuda_architectures(cuda_ARCHITECTURES 87 90)
  endif()
  _edgekern_enable_cuda(${target} "${cuda_ARCHITECTURES}")
  # Only sm_90a has Hopper's own tensor-core instructions, but no later GPU can use its PTX.
  if(NOT cuda_ARCHITECTURES MATCHES "(^|;)8[0-9](;|$)")
    list(TRANSFORM cuda_ARCHITECTURES REPLACE "^90$" "90a-real;90-virtual")
  endif()
  list(TRANSFORM cuda_ARCHITECTURES REPLACE "^90(-real)?$" "90a-real")
  set_target_properties(${target} PROPERTIES
    CUDA_ARCHITECTURES "${cuda_ARCHITECTURES}" CUDA_RUNTIME_LIBRARY None)
  get_target_property(standard ${target} CUDA_STANDARD)
  if(NOT standard OR standard MATCHES "^(98|03|11|14)$")
    set_target_properties(${target} PROPERTIES CUDA_STANDARD 17)
  endif()
  # The runtime's headers and std::optional have constexpr functions that device code may call.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-ffunction-sections,-fdata-sections>")

  _edgekern_import_cuda_library(cudart cudart cuda_runtime_api.h nvidia-cuda-runtime)
  target_link_libraries(${target} PUBLIC edgekern::cudart)
  if(cuda_CUBLASLT)
    _edgekern_import_cuda_library(cublaslt cublasLt cublasLt.h nvidia-cublas)
    target_link_libraries(${target} PUBLIC edgekern::cublaslt)
  endif()
endfunction()

# The project's choice, or else the further arguments.
function(_edgekern_cuda_architectures out)
  # A project that enables CUDA itself gets nvcc's default in the cache, which nobody chose.
  get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  if(NOT "$ENV{CUDAARCHS}" STREQUAL "" AND NOT CMAKE_CUDA_ARCHITECTURES)
    set(${out} "$ENV{CUDAARCHS}" PARENT_SCOPE)
  elseif(NOT CMAKE_CUDA_ARCHITECTURES OR (help STREQUAL "CUDA architectures"
         AND CMAKE_CUDA_ARCHITECTURES MATCHES "^(52|75)$"
         AND CMAKE_CUDA_ARCHITECTURES STREQUAL "$CACHE{CMAKE_CUDA_ARCHITECTURES}"))
    set(${out} ${ARGN} PARENT_SCOPE)
  else()
    set(${out} "${CMAKE_CUDA_ARCHITECTURES}" PARENT_SCOPE)
  endif()
endfunction()

# A macro, so that the caller sees the toolkit's variables.
macro(_edgekern_enable_cuda target architectures)
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    _edgekern_find_nvcc(${target})
    if(NOT CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}")
    endif()
    get_cmake_property(_edgekern_before VARIABLES)
    enable_language(CUDA)
    _edgekern_keep_new_variables("${_edgekern_before}")
  endif()
endmacro()

# enable_language() sets plain variables, which die with the function that called it, but CMake
# reads them from this directory and those above when it generates the build.
function(_edgekern_keep_new_variables before)
  get_cmake_property(names VARIABLES)
  list(REMOVE_ITEM names ${before})
  list(FILTER names INCLUDE REGEX "^_?CMAKE_.*CUDA")
  set(directory "${CMAKE_CURRENT_BINARY_DIR}")
  while(directory)
    foreach(name IN LISTS names)
      cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${directory}]==]
        CALL set ${name} [==[${${name}}]==])")
    endforeach()
    get_directory_property(directory DIRECTORY "${directory}" PARENT_DIRECTORY)
  endwhile()
endfunction()

function(_edgekern_find_nvcc target)
  if(CMAKE_CUDA_COMPILER OR NOT "$ENV{CUDACXX}" STREQUAL "")
    return()
  endif()
  _edgekern_nvidia_wheels(wheels)
  find_program(nvcc nvcc NO_CACHE NO_CMAKE_FIND_ROOT_PATH PATH_SUFFIXES bin
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda ${wheels})
  if(NOT nvcc)
    message(FATAL_ERROR
      "${target} has CUDA kernels, but there is no nvcc on PATH or in /usr/local/cuda. "
      "Install the CUDA toolkit, or name its compiler with -DCMAKE_CUDA_COMPILER.")
  endif()
  set(CMAKE_CUDA_COMPILER "${nvcc}" CACHE FILEPATH "The CUDA compiler")
endfunction()

# The folders of NVIDIA's wheels in the generator's environment, each with include/ and lib/.
function(_edgekern_nvidia_wheels out)
  _edgekern_python(python)
  execute_process(
    COMMAND "${python}" -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
    OUTPUT_VARIABLE folders)
  set(wheels "")
  foreach(folder IN LISTS folders)
    _edgekern_escape_glob("${folder}" folder)
    file(GLOB found LIST_DIRECTORIES true "${folder}/nvidia/*")
    list(APPEND wheels ${found})
  endforeach()
  set(${out} "${wheels}" PARENT_SCOPE)
endfunction()

# Defines edgekern::NAME for a shared library of the compiler's toolkit, or else of a wheel.
function(_edgekern_import_cuda_library name library header wheel)
  if(TARGET edgekern::${name})
    return()
  endif()
  string(TOUPPER "EDGEKERN_${name}" variable)
  string(REGEX MATCH "^[0-9]+" major "${CMAKE_CUDA_COMPILER_VERSION}")
  _edgekern_nvidia_wheels(wheels)
  # Wheels have only the versioned name, which also keeps out a library for another CUDA.
  find_library(${variable}_LIBRARY NAMES lib${library}.so.${major} PATH_SUFFIXES lib lib64
    HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} ${wheels}
    NO_CMAKE_FIND_ROOT_PATH)
  cmake_path(GET ${variable}_LIBRARY PARENT_PATH folder)
  find_path(${variable}_INCLUDE_DIR ${header}
    HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} "${folder}/../include" NO_CMAKE_FIND_ROOT_PATH)
  if(NOT ${variable}_LIBRARY OR NOT ${variable}_INCLUDE_DIR)
    message(FATAL_ERROR
      "Neither the CUDA toolkit nor edgekern's Python environment has lib${library}.so.${major} "
      "and ${header}. Install NVIDIA's wheel ${wheel} for CUDA ${major} there, or set "
      "${variable}_LIBRARY and ${variable}_INCLUDE_DIR.")
  endif()
  add_library(edgekern::${name} SHARED IMPORTED GLOBAL)
  set_target_properties(edgekern::${name} PROPERTIES
    IMPORTED_LOCATION "${${variable}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${variable}_INCLUDE_DIR}")
endfunction()
