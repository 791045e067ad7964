cmake_minimum_required(VERSION 3.21)
project(streaming LANGUAGES C CXX)
find_package(edgekern CONFIG REQUIRED)

set(MODEL model.pte CACHE FILEPATH "What export.py writes")
edgekern_add_model(net MODEL "${MODEL}" MEMORY_BUDGET 24KiB)

add_executable(firmware.elf main.c dma.c ../firmware/startup.c)
target_link_libraries(firmware.elf PRIVATE net)
target_link_options(firmware.elf PRIVATE
  -nostartfiles -Wl,--gc-sections "-T${CMAKE_CURRENT_SOURCE_DIR}/link.ld")
