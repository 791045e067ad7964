# Sets _edgekern_data, which holds cmake/, runtime/, kernels/ and yaml/, and _edgekern_package, the
# Python package. A wheel has the first inside the second; a checkout has it the other way round.
get_filename_component(_edgekern_data "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
if(EXISTS "${_edgekern_data}/codegen/edgekern")
  set(_edgekern_package "${_edgekern_data}/codegen/edgekern")
else()
  get_filename_component(_edgekern_package "${_edgekern_data}" DIRECTORY)
endif()
