cmake_minimum_required(VERSION 3.21)
project(cuda_example LANGUAGES CXX)

find_package(edgekern CONFIG REQUIRED)

edgekern_add_registry(my_ops
  YAML ops.yaml
  SOURCES axpy.cpp axpy.cu
  DEVICES CPU CUDA)

add_executable(cuda_example main.cpp)
target_link_libraries(cuda_example PRIVATE my_ops)
