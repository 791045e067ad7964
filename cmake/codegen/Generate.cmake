# The functions of Codegen.cmake that run a generator tool.

function(gen_selected_ops)
  cmake_parse_arguments(arg "" "LIB_NAME;INCLUDE_ALL_OPS;DTYPE_SELECTIVE_BUILD"
                        "OPS_SCHEMA_YAML;ROOT_OPS;OPS_FROM_MODEL" ${ARGN})
  _edgekern_begin_codegen(gen_selected_ops LIB_NAME)
  if(arg_DTYPE_SELECTIVE_BUILD AND NOT arg_OPS_FROM_MODEL)
    message(FATAL_ERROR "gen_selected_ops: DTYPE_SELECTIVE_BUILD needs OPS_FROM_MODEL")
  endif()

  set(selection "${dir}/selected_operators.yaml")
  list(APPEND words "--output-path=${selection}")
  _edgekern_pass_files(--ops-schema-yaml-path ${arg_OPS_SCHEMA_YAML})
  _edgekern_pass_files(--model-file-path ${arg_OPS_FROM_MODEL})
  if(arg_ROOT_OPS)
    list(JOIN arg_ROOT_OPS "," names)
    string(REGEX REPLACE "[\r\n]" "," names "${names}")
    list(APPEND words "--root-ops=${names}")
  endif()
  if(arg_INCLUDE_ALL_OPS)
    list(APPEND words --include-all-operators)
  endif()
  _edgekern_run_tool(gen_oplist "${selection}")

  if(arg_DTYPE_SELECTIVE_BUILD)
    set(words "--yaml-file-path=${selection}" "--output-dir=${dir}")
    set(files "${selection}")
    _edgekern_run_tool(gen_selected_op_variants "${dir}/selected_op_variants.h")
  endif()
  set(gen_selected_ops_output_yaml "${selection}" PARENT_SCOPE)
endfunction()

function(generate_bindings_for_kernels)
  cmake_parse_arguments(arg "ADD_EXCEPTION_BOUNDARY"
                        "LIB_NAME;FUNCTIONS_YAML;CUSTOM_OPS_YAML;DTYPE_SELECTIVE_BUILD;ATEN_YAML"
                        "PROVIDED" ${ARGN})
  _edgekern_begin_codegen(generate_bindings_for_kernels LIB_NAME)

  list(APPEND words "--install-dir=${dir}")
  _edgekern_pass_files(--op-selection-yaml-path "${dir}/selected_operators.yaml")
  _edgekern_pass_files(--functions-yaml-path ${arg_FUNCTIONS_YAML})
  _edgekern_pass_files(--custom-ops-yaml-path ${arg_CUSTOM_OPS_YAML})
  _edgekern_pass_files(--aten-yaml-path ${arg_ATEN_YAML})
  if("PROVIDED" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    list(APPEND words --provided=)
  endif()
  foreach(provided IN LISTS arg_PROVIDED)
    if(provided MATCHES "\\.ya?ml$")
      _edgekern_pass_files(--provided "${provided}")
    else()
      list(APPEND words "--provided=${provided}")
    endif()
  endforeach()
  if(arg_ADD_EXCEPTION_BOUNDARY)
    list(APPEND words --add-exception-boundary)
  endif()
  if(arg_DTYPE_SELECTIVE_BUILD)
    list(APPEND files "${dir}/selected_op_variants.h")
  endif()

  set(outputs RegisterCodegenUnboxedKernelsEverything.cpp Functions.h NativeFunctions.h)
  if(arg_CUSTOM_OPS_YAML)
    list(APPEND outputs RegisterCPUCustomOps.cpp RegisterSchema.cpp CustomOpsNativeFunctions.h)
  endif()
  list(TRANSFORM outputs PREPEND "${dir}/")
  _edgekern_run_tool(gen ${outputs})
  set(gen_command_sources "${outputs}" PARENT_SCOPE)
endfunction()

function(merge_yaml)
  cmake_parse_arguments(arg "" "FUNCTIONS_YAML;FALLBACK_YAML;OUTPUT_DIR" "" ${ARGN})
  _edgekern_begin_codegen(merge_yaml FUNCTIONS_YAML OUTPUT_DIR)
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIR BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  list(APPEND words "--output-dir=${arg_OUTPUT_DIR}")
  _edgekern_pass_files(--functions-yaml-path "${arg_FUNCTIONS_YAML}")
  _edgekern_pass_files(--fallback-yaml-path ${arg_FALLBACK_YAML})
  _edgekern_run_tool(merge_yaml "${arg_OUTPUT_DIR}/merged.yaml")
endfunction()

function(gen_selected_max_kernel_num)
  cmake_parse_arguments(arg "" "LIB_NAME" "OPLIST_YAMLS" ${ARGN})
  _edgekern_begin_codegen(gen_selected_max_kernel_num LIB_NAME OPLIST_YAMLS)
  set(header "${dir}/executorch/runtime/kernel/selected_max_kernel_num.h")
  list(APPEND words "--output-path=${header}")
  _edgekern_pass_files(--oplist-yaml ${arg_OPLIST_YAMLS})
  _edgekern_source_path(kernels/prim_ops/register_prim_ops.cpp prim_ops)
  _edgekern_pass_files(--prim-ops-source "${prim_ops}")
  _edgekern_run_tool(gen_max_kernel_num "${header}")
  add_custom_target(${arg_LIB_NAME}_max_kernel_num_header DEPENDS "${header}")
  set(${arg_LIB_NAME}_max_kernel_num_include_dir "${dir}" PARENT_SCOPE)
endfunction()

# The helpers below share three variables with their caller: `dir`, the library's folder; `words`,
# a tool's arguments; and `files`, the inputs among those.

# Checks the parsed `arg_*`. ARGN names the arguments that need a value.
function(_edgekern_begin_codegen caller)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(required IN LISTS ARGN)
    if("${arg_${required}}" STREQUAL "")
      message(FATAL_ERROR "${caller}: ${required} needs a value")
    endif()
  endforeach()
  set(dir "${CMAKE_CURRENT_BINARY_DIR}/${arg_LIB_NAME}")
  file(MAKE_DIRECTORY "${dir}")
  set(dir "${dir}" PARENT_SCOPE)
  set(words "" PARENT_SCOPE)
  set(files "" PARENT_SCOPE)
endfunction()

# A relative path starts at the current source folder, or else at EXECUTORCH_ROOT. As in
# ExecuTorch, a false value such as OFF means no file.
function(_edgekern_pass_files flag)
  foreach(path IN LISTS ARGN)
    if(NOT path)
      continue()
    endif()
    set(base "${CMAKE_CURRENT_SOURCE_DIR}")
    if(NOT EXISTS "${base}/${path}" AND EXECUTORCH_ROOT AND EXISTS "${EXECUTORCH_ROOT}/${path}")
      set(base "${EXECUTORCH_ROOT}")
    endif()
    cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${base}" NORMALIZE)
    list(APPEND words "${flag}=${path}")
    list(APPEND files "${path}")
  endforeach()
  set(words "${words}" PARENT_SCOPE)
  set(files "${files}" PARENT_SCOPE)
endfunction()

# ARGN is the tool's outputs.
function(_edgekern_run_tool tool)
  _edgekern_generator(edgekern.compat.executorch.${tool} command inputs)
  # `gen` pastes headers into its output.
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../EdgekernPaths.cmake")
  _edgekern_escape_glob("${_edgekern_package}" package)
  _edgekern_escape_glob("${_edgekern_data}" data)
  file(GLOB_RECURSE headers "${package}/emit/*.h" "${data}/runtime/include/*.h")
  # A tool leaves an unchanged file alone. Ninja allows for that; Make would run the tool for ever.
  set(touch "")
  if(NOT CMAKE_GENERATOR MATCHES "Ninja")
    set(touch COMMAND "${CMAKE_COMMAND}" -E touch_nocreate ${ARGN})
  endif()
  add_custom_command(
    OUTPUT ${ARGN}
    COMMAND ${command} ${words}
    ${touch}
    DEPENDS ${files} ${inputs} ${headers}
    COMMENT "Running edgekern's ${tool} for ${ARGV1}"
    VERBATIM)
endfunction()

# A file of ExecuTorch's source tree, which its wheel lacks.
function(_edgekern_source_path relative out)
  if(NOT EXISTS "${EXECUTORCH_ROOT}/${relative}")
    message(FATAL_ERROR
      "EXECUTORCH_ROOT must be ExecuTorch's source tree, but '${EXECUTORCH_ROOT}' has no ${relative}")
  endif()
  set(${out} "${EXECUTORCH_ROOT}/${relative}" PARENT_SCOPE)
endfunction()
