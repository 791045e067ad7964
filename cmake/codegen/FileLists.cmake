# The functions of Codegen.cmake that read ExecuTorch's lists of source files.

# Appends the list `name`, from build_variables.bzl, to the caller's `variable`.
function(executorch_append_filelist name variable)
  _edgekern_read_file_lists(_edgekern_names)
  if(NOT name IN_LIST _edgekern_names)
    message(FATAL_ERROR "executorch_append_filelist: build_variables.bzl has no list ${name}")
  endif()
  set(${variable} ${${variable}} ${_edgekern_list_${name}} PARENT_SCOPE)
endfunction()

# Sets `_some_name__srcs` in the caller for each list SOME_NAME_SRCS.
function(executorch_load_build_variables)
  _edgekern_read_file_lists(names)
  list(FILTER names INCLUDE REGEX "_SRCS$")
  foreach(name IN LISTS names)
    string(REGEX REPLACE "^(.*)_SRCS$" "_\\1__srcs" variable "${name}")
    string(TOLOWER "${variable}" variable)
    set(${variable} ${_edgekern_list_${name}} PARENT_SCOPE)
  endforeach()
endfunction()

# Sets `out` to the lists' names, and _edgekern_list_<NAME> to each one's files.
function(_edgekern_read_file_lists out)
  _edgekern_source_path(shim_et/xplat/executorch/build/build_variables.bzl path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  _edgekern_generator(edgekern command inputs)
  list(GET command 0 python)
  # The file is Starlark, of which Python can run all that it uses.
  set(script [[
import runpy, sys
for name, value in runpy.run_path(sys.argv[1]).items():
    if isinstance(value, list):
        print(name, *value, sep="|")
]])
  execute_process(COMMAND "${python}" -c "${script}" "${path}"
                  OUTPUT_VARIABLE output ERROR_VARIABLE error RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Cannot read ${path}:\n${error}")
  endif()
  set(found "")
  string(REGEX MATCHALL "[^\r\n]+" lines "${output}")
  foreach(line IN LISTS lines)
    string(REPLACE "|" ";" items "${line}")
    list(POP_FRONT items key)
    list(APPEND found ${key})
    set(_edgekern_list_${key} ${items} PARENT_SCOPE)
  endforeach()
  set(${out} ${found} PARENT_SCOPE)
endfunction()
