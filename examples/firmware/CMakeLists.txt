cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C CXX)
find_package(edgekern CONFIG REQUIRED)

# The toolchain file says which target the model is compiled for.
set(MODEL model.pte CACHE FILEPATH "What export.py writes")
edgekern_add_model(kws MODEL "${MODEL}")
edgekern_add_registry(ops YAML ops.yaml)

add_executable(firmware.elf main.c startup.c)
target_link_libraries(firmware.elf PRIVATE kws ops)
target_link_options(firmware.elf PRIVATE
  -nostartfiles -Wl,--gc-sections "-T${CMAKE_CURRENT_SOURCE_DIR}/link.ld")
