cmake_minimum_required(VERSION 3.21)
project(edgekern_demo LANGUAGES CXX)

find_package(edgekern CONFIG REQUIRED)

edgekern_add_registry(demo_ops
  YAML ops.yaml builtin
  OPS demo::channel_mean.out edgekern::convolution_act.out
  SOURCES kernels.cpp)

add_executable(demo main.cpp)
target_link_libraries(demo PRIVATE demo_ops)
