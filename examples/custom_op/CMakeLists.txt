cmake_minimum_required(VERSION 3.28)
project(custom_op LANGUAGES CXX)

find_package(edgekern CONFIG REQUIRED)

# libmy_ops.so, which check.py loads into PyTorch.
edgekern_add_registry(my_ops YAML ops.yaml SOURCES kernels.cpp LOADABLE)

# The same kernel in ExecuTorch's runtime. The build fails unless it covers the model.
set(MODEL "" CACHE FILEPATH "The file that export.py writes")
if(MODEL)
  find_package(executorch CONFIG REQUIRED)
  edgekern_add_registry(device_ops
    YAML ops.yaml
    SOURCES kernels.cpp
    MODELS "${MODEL}"
    RUNTIME executorch)
  add_executable(run_model main.cpp)
  target_link_libraries(run_model PRIVATE device_ops)
endif()
