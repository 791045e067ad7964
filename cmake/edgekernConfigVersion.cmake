# A later release serves whatever an earlier one did, so any version up to our own is compatible.
include("${CMAKE_CURRENT_LIST_DIR}/EdgekernPaths.cmake")
file(STRINGS "${_edgekern_package}/__init__.py" _edgekern_version REGEX "^__version__")
string(REGEX MATCH "[0-9]+(\\.[0-9]+)*" PACKAGE_VERSION "${_edgekern_version}")

if(PACKAGE_FIND_VERSION VERSION_LESS_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
