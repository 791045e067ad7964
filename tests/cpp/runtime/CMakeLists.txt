edgekern_add_registry(test_ops YAML ops.yaml SOURCES kernels.cpp)

edgekern_test(runtime_types_test SOURCES types_test.cpp)
edgekern_test(runtime_registry_test SOURCES registry_test.cpp LIBRARIES test_ops)
edgekern_test(runtime_c_api_test SOURCES c_api_test.c LIBRARIES test_ops)
edgekern_test(runtime_thread_pool_test SOURCES thread_pool_test.cpp LIBRARIES edgekern::threads)
edgekern_test(runtime_dma_transport_test SOURCES dma_transport_test.cpp)
