# Finds the interpreter that runs the generator.
include_guard(GLOBAL)

set(EDGEKERN_PYTHON "" CACHE FILEPATH
    "The Python that runs edgekern; empty for the one that edgekern is installed in")
if(DEFINED _edgekern_installed_python)
  set_property(GLOBAL PROPERTY _edgekern_installed_python "${_edgekern_installed_python}")
endif()

function(_edgekern_python_candidates out)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EdgekernPaths.cmake")
  get_property(candidates GLOBAL PROPERTY _edgekern_installed_python)
  if(_edgekern_package MATCHES "^(.*)/lib/(python[0-9.]+)/site-packages/edgekern$")
    list(APPEND candidates "${CMAKE_MATCH_1}/bin/${CMAKE_MATCH_2}")
  endif()
  # A checkout is installed nowhere, so any interpreter with the dependencies will do.
  find_program(on_path NAMES python3 python NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
  list(APPEND candidates ${Python3_EXECUTABLE} ${Python_EXECUTABLE} ${PYTHON_EXECUTABLE}
       "${_edgekern_data}/.venv/bin/python" ${on_path})
  set(${out} "${candidates}" PARENT_SCOPE)
endfunction()

function(_edgekern_find_python)
  set(candidates "${EDGEKERN_PYTHON}")
  if(NOT candidates)
    _edgekern_python_candidates(candidates)
  endif()
  foreach(python IN LISTS candidates)
    # Without the working directory, where a yaml/ folder would pass for PyYAML.
    execute_process(
      COMMAND "${python}" -c "import sys; del sys.path[0]; import jinja2, yaml; sys.exit(sys.version_info < (3, 10))"
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set_property(GLOBAL PROPERTY _edgekern_python "${python}")
      return()
    endif()
  endforeach()
  list(JOIN candidates "\n  " tried)
  message(FATAL_ERROR
    "edgekern needs Python 3.10 or newer with PyYAML and Jinja2 (pip install PyYAML Jinja2). "
    "Name one with -DEDGEKERN_PYTHON. Tried:\n  ${tried}")
endfunction()

function(_edgekern_python out)
  get_property(is_found GLOBAL PROPERTY _edgekern_python SET)
  if(NOT is_found)
    _edgekern_find_python()
  endif()
  get_property(python GLOBAL PROPERTY _edgekern_python)
  set(${out} "${python}" PARENT_SCOPE)
endfunction()

# Sets `command` to what runs a module of this copy of edgekern, and `inputs` to the files whose
# change must run it again.
function(_edgekern_generator module command inputs)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EdgekernPaths.cmake")
  _edgekern_python(python)
  set(${command} "${python}" "${_edgekern_package}/_launch.py" "${module}" PARENT_SCOPE)

  _edgekern_escape_glob("${_edgekern_package}" package)
  _edgekern_escape_glob("${_edgekern_data}" data)
  file(GLOB_RECURSE files "${package}/*.py" "${package}/*.jinja" "${data}/yaml/*")
  set(${inputs} "${files}" PARENT_SCOPE)
endfunction()

function(_edgekern_escape_glob path out)
  string(REGEX REPLACE "([[*?])" "[\\1]" escaped "${path}")
  set(${out} "${escaped}" PARENT_SCOPE)
endfunction()
