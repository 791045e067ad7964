# edgekern_add_registry(). docs/cmake.md describes its arguments.
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernCuda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernFlags.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernIsa.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernOnDemand.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernPython.cmake")
# Ninja understands a depfile's absolute paths, whatever version the project asks for.
cmake_policy(SET CMP0116 NEW)

set(EDGEKERN_SET "" CACHE STRING "NAME=VALUE options for every registry and model, over their own SET")

function(edgekern_add_registry name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "LOADABLE" "RUNTIME;ATEN_YAML"
                        "YAML;SOURCES;MODELS;OPS;SELECTION;PROVIDED;DEVICES;SET")
  if(NOT DEFINED arg_RUNTIME)
    set(arg_RUNTIME edgekern)
  endif()
  string(TOUPPER "${arg_DEVICES}" arg_DEVICES)
  _edgekern_check_registry_arguments()
  if(NOT arg_DEVICES AND arg_RUNTIME STREQUAL "edgekern" AND arg_SOURCES MATCHES "\\.cu(;|$)")
    set(arg_DEVICES CPU CUDA)
  endif()

  set(dir "${CMAKE_CURRENT_BINARY_DIR}/${name}_generated")
  _edgekern_generator(edgekern command inputs)
  _edgekern_registry_command(command inputs)
  _edgekern_add_library("${dir}")
  if("CUDA" IN_LIST arg_DEVICES OR arg_SOURCES MATCHES "\\.cu(;|$)")
    _edgekern_cuda_target(${name})
  endif()
  target_sources(${name} PRIVATE ${arg_SOURCES})
  _edgekern_add_registry_sources("${dir}" outputs)
  _edgekern_generate("${dir}" "the registry ${name}" "${command}" "${inputs}" "${outputs}")
  if(arg_LOADABLE)
    _edgekern_add_loadable("${dir}")
  endif()
endfunction()

# A registry can go into a shared library only if the libraries that it needs can.
function(_edgekern_pass_on_pic registry)
  get_target_property(is_pic ${registry} POSITION_INDEPENDENT_CODE)
  if(is_pic)
    set_target_properties(edgekern_runtime edgekern_launch edgekern_kernels
      PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
endfunction()

# The helpers below read `name` and `arg_*` from edgekern_add_registry(), or from EdgekernModel.cmake.

function(_edgekern_add_library dir)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC "${dir}")
  target_compile_options(${name} PRIVATE ${_EDGEKERN_SECTION_FLAGS})
  target_link_libraries(${name} PUBLIC edgekern::runtime)
  # The project may set the property after this call. EVAL fixes the name now.
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL _edgekern_pass_on_pic ${name})")
endfunction()

# Sets `outputs_variable` to the generated files. With CUDA among `arg_DEVICES`, the target must have
# been through _edgekern_cuda_target().
function(_edgekern_add_registry_sources dir outputs_variable)
  set(python "${dir}/${name}/python")
  _edgekern_registry_outputs("${dir}/${name}" headers sources)
  target_sources(${name} PRIVATE ${sources} ${headers})
  # The built-in entry points rely on NaN and infinity, as the kernels behind them do.
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${_EDGEKERN_DEFAULT_LEVEL}
    -fno-fast-math)
  set(programs programs.cpp programs_2.cpp programs_3.cpp programs_4.cpp)
  _edgekern_add_python_kernels("${python}" "${programs}")
  list(TRANSFORM programs PREPEND "${python}/")
  if("CUDA" IN_LIST arg_DEVICES)
    set(cuda_programs "${python}/cuda_programs.cu" "${python}/cuda_programs_2.cu")
    _edgekern_add_cuda_programs("${cuda_programs}")
    list(APPEND programs ${cuda_programs})
  endif()
  if("builtin" IN_LIST arg_YAML)
    _edgekern_link_kernels(${name})
  endif()
  if(arg_RUNTIME STREQUAL "executorch")
    _edgekern_executorch_target(executorch)
    target_link_libraries(${name} PUBLIC ${executorch})
  else()
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${_EDGEKERN_BARE_FLAGS})
  endif()
  set(${outputs_variable} ${headers} ${sources} "${python}/launchers.cpp" ${programs} PARENT_SCOPE)
endfunction()

# The generator writes only what changed, so the stamp, and not its files, says when it last ran.
function(_edgekern_generate dir what command inputs outputs)
  set(stamp "${dir}/generated.stamp")
  set(settings ${arg_SET} ${EDGEKERN_SET})
  list(TRANSFORM settings PREPEND "--set=")
  # The depfile names the configuration that was read, but cannot name one that is added later.
  _edgekern_escape_glob("${CMAKE_CURRENT_SOURCE_DIR}" here)
  _edgekern_escape_glob("${CMAKE_SOURCE_DIR}" top)
  file(GLOB configurations CONFIGURE_DEPENDS "${here}/edgekern.toml" "${top}/edgekern.toml")
  add_custom_command(
    OUTPUT "${stamp}"
    BYPRODUCTS ${outputs}
    COMMAND ${command} ${settings} "--output=${dir}" "--depfile=${stamp}.d"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${inputs} ${configurations}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    DEPFILE "${stamp}.d"
    COMMENT "Generating ${what}"
    VERBATIM)
  add_custom_target(${name}_generate DEPENDS "${stamp}")
  add_dependencies(${name} ${name}_generate)
endfunction()

function(_edgekern_check_registry_arguments)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    set(fault "unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT name MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    set(fault "the name becomes a C++ namespace, so use only letters, digits and underscores")
  elseif(NOT DEFINED arg_YAML)
    set(fault "YAML needs at least one operator YAML file, or builtin")
  elseif(NOT arg_RUNTIME MATCHES "^(edgekern|executorch)$")
    set(fault "RUNTIME is edgekern or executorch, not '${arg_RUNTIME}'")
  elseif(arg_LOADABLE AND NOT arg_RUNTIME STREQUAL "edgekern")
    set(fault "LOADABLE needs the C API of RUNTIME edgekern; add a second registry for it")
  elseif("DEVICES" IN_LIST arg_KEYWORDS_MISSING_VALUES OR NOT "${arg_DEVICES};" MATCHES "^(;|((CPU|CUDA);)+)$")
    set(fault "DEVICES takes CPU, CUDA or both")
  elseif("CUDA" IN_LIST arg_DEVICES AND NOT arg_RUNTIME STREQUAL "edgekern")
    set(fault "CUDA kernels need RUNTIME edgekern, whose context has a stream")
  elseif("MODELS" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    # Most likely an unset variable, which would silently skip the coverage proof.
    set(fault "MODELS names no model")
  else()
    return()
  endif()
  message(FATAL_ERROR "edgekern_add_registry(${name}): ${fault}")
endfunction()

# Only the generator knows whether there are any. If not, these files are empty.
function(_edgekern_add_python_kernels dir programs)
  _edgekern_kernel_flags(flags)
  list(APPEND flags ${_EDGEKERN_BARE_FLAGS})
  # GCC would clear and copy a tile's short rows with string instructions, which are slow to start.
  list(APPEND flags "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>")
  list(TRANSFORM programs PREPEND "${name}/python/")
  _edgekern_add_tuned_sources(${name} SOURCES ${programs} FLAGS ${flags} FILES tuned)
  # Beside the AVX paths, the plain one serves only rare processors. This halves its size and time.
  if(tuned MATCHES "_avx2\\.cpp")
    set(fallbacks ${tuned})
    list(FILTER fallbacks INCLUDE REGEX "_generic\\.cpp$")
    set_property(SOURCE ${fallbacks} APPEND PROPERTY COMPILE_OPTIONS -Os)
  endif()
  target_sources(${name} PRIVATE "${dir}/launchers.cpp")
  # Launchers are mostly checks, which run once a call. Python rounds after each operation.
  set_source_files_properties("${dir}/launchers.cpp" PROPERTIES
    COMPILE_OPTIONS "${flags};-Os;-ffp-contract=off")

  # For these files alone, so that the user's own never see our internal headers.
  get_target_property(includes edgekern_launch SOURCE_DIR)
  set_source_files_properties("${dir}/launchers.cpp" ${tuned} PROPERTIES
    INCLUDE_DIRECTORIES "${includes}"
    COMPILE_DEFINITIONS "$<TARGET_PROPERTY:edgekern_launch,COMPILE_DEFINITIONS>")
  target_link_libraries(${name} INTERFACE $<LINK_ONLY:edgekern_launch>)
endfunction()

function(_edgekern_add_cuda_programs files)
  target_sources(${name} PRIVATE ${files})
  get_target_property(includes edgekern_launch SOURCE_DIR)
  # -O2 is for the host's part, which runs on each call. nvcc always optimises the device's.
  set_source_files_properties(${files} PROPERTIES INCLUDE_DIRECTORIES "${includes}"
    COMPILE_OPTIONS "${_EDGEKERN_DEFAULT_LEVEL}" SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# libNAME.so: the registry and the C API, for edgekern.torch or any other caller of dlopen().
function(_edgekern_add_loadable dir)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/loadable.cpp.in" "${dir}/loadable.cpp" @ONLY)
  add_library(${name}_loadable MODULE "${dir}/loadable.cpp")
  target_link_libraries(${name}_loadable PRIVATE ${name})
  set_target_properties(${name}_loadable PROPERTIES OUTPUT_NAME ${name})
  set_target_properties(${name}_loadable ${name} edgekern_runtime edgekern_launch edgekern_kernels
    PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET default)
endfunction()

# Appends the generator's arguments to `command`, and the files among them to `inputs`.
function(_edgekern_registry_command command_variable inputs_variable)
  set(words ${${command_variable}} gen)
  set(files ${${inputs_variable}})
  foreach(library IN LISTS arg_YAML)
    if(library STREQUAL "builtin")
      list(APPEND words builtin)
    else()
      _edgekern_append_file("" "${library}")
    endif()
  endforeach()
  foreach(model IN LISTS arg_MODELS)
    _edgekern_append_file("--model=" "${model}")
  endforeach()
  foreach(selection IN LISTS arg_SELECTION)
    _edgekern_append_file("--selection=" "${selection}")
  endforeach()
  foreach(provided IN LISTS arg_PROVIDED)
    if(provided MATCHES "\\.ya?ml$")
      _edgekern_append_file("--provided=" "${provided}")
    else()
      list(APPEND words "--provided=${provided}")
    endif()
  endforeach()
  if(DEFINED arg_ATEN_YAML)
    _edgekern_append_file("--aten-yaml-path=" "${arg_ATEN_YAML}")
  endif()
  if(arg_DEVICES)
    list(JOIN arg_DEVICES "," devices)
    list(APPEND words "--devices=${devices}")
  endif()
  if(DEFINED arg_OPS OR "OPS" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    list(JOIN arg_OPS "," ops)
    list(APPEND words "--ops=${ops}")
  endif()
  set(${command_variable} ${words} "--name=${name}" "--runtime=${arg_RUNTIME}" PARENT_SCOPE)
  set(${inputs_variable} ${files} PARENT_SCOPE)
endfunction()

function(_edgekern_append_file flag path)
  cmake_path(ABSOLUTE_PATH path NORMALIZE)
  set(words ${words} "${flag}${path}" PARENT_SCOPE)
  set(files ${files} "${path}" PARENT_SCOPE)
endfunction()

# The files that emit/registry.py writes.
function(_edgekern_registry_outputs dir headers_variable sources_variable)
  set(headers functions.h kernels.h registry.h selection.h)
  set(sources registry.cpp)
  if("builtin" IN_LIST arg_YAML)
    include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EdgekernPaths.cmake")
    _edgekern_escape_glob("${_edgekern_data}" data)
    file(GLOB builtin "${data}/kernels/cpu/ops/*.cpp")
    list(TRANSFORM builtin REPLACE "^.*/" "builtin/")
    list(APPEND sources ${builtin})
  endif()
  list(TRANSFORM headers PREPEND "${dir}/")
  list(TRANSFORM sources PREPEND "${dir}/")
  set(${headers_variable} ${headers} PARENT_SCOPE)
  set(${sources_variable} ${sources} PARENT_SCOPE)
endfunction()

# The wheel's target, or that of a build from source.
function(_edgekern_executorch_target out)
  foreach(target executorch::runtime executorch_core)
    if(TARGET ${target})
      set(${out} ${target} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR
    "edgekern_add_registry(${name}): RUNTIME executorch needs find_package(executorch) first. "
    "The package in ExecuTorch's wheel defines its targets only for CMake 3.28 or newer.")
endfunction()
