# Spares a project the minute that edgekern::kernels takes to compile, if its model needs none of it.
#
# Only the generator knows that, and it runs during the build. So each of the library's sources is
# wrapped in a test of the model's engines.h. That makes the library wait for the model. With a second
# user, it could make a cycle, or fail one target for another's fault, so the library is then left as it is.
include_guard(GLOBAL)

function(_edgekern_link_kernels target)
  target_link_libraries(${target} PUBLIC edgekern::kernels)
  set_property(TARGET edgekern_kernels APPEND PROPERTY EDGEKERN_USERS ${target})
endfunction()

# Call it once all targets exist. `dir` is the model's include folder.
function(_edgekern_compile_kernels_on_demand model dir)
  get_target_property(users edgekern_kernels EDGEKERN_USERS)
  if(NOT users STREQUAL model)
    return()
  endif()
  get_target_property(sources edgekern_kernels SOURCES)
  get_target_property(binary_dir edgekern_kernels BINARY_DIR)
  set(wrappers "")
  foreach(source IN LISTS sources)
    set(included "${source}")
    set(options "")
    # The files for each instruction set are in the build folder, and have flags of their own.
    if(IS_ABSOLUTE "${source}")
      cmake_path(RELATIVE_PATH included BASE_DIRECTORY "${binary_dir}")
      get_property(options SOURCE "${source}" TARGET_DIRECTORY edgekern_kernels PROPERTY COMPILE_OPTIONS)
    endif()
    set(wrapper "${binary_dir}/on_demand/${included}")
    file(CONFIGURE OUTPUT "${wrapper}" @ONLY CONTENT
      "#include <@model@/engines.h>\n#if EDGEKERN_USES_ENGINES\n#include <@included@>\n#endif\n")
    set_source_files_properties("${wrapper}" TARGET_DIRECTORY edgekern_kernels PROPERTIES
      COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS ON)
    list(APPEND wrappers "${wrapper}")
  endforeach()
  set_property(TARGET edgekern_kernels PROPERTY SOURCES ${wrappers})
  target_include_directories(edgekern_kernels PRIVATE "${binary_dir}" "${dir}")
  add_dependencies(edgekern_kernels ${model}_generate)
endfunction()
