// relu(A^T B + C + bias) through cuBLASLt, for two batches of column-major floats.
#include <cublasLt.h>

#include <cstdint>

extern "C" int product(float* a, float* b, float* c, float* d, float* bias, int m, int n, int k,
                       int leading, uint32_t promised_alignment, void* workspace) {
  cublasLtHandle_t handle;
  cublasLtCreate(&handle);
  cublasLtMatmulDesc_t operation;
  cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto describe = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value);
  };
  describe(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  describe(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
  describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);

  const auto layout = [](int rows, int columns, int64_t step) {
    cublasLtMatrixLayout_t made;
    cublasLtMatrixLayoutCreate(&made, CUDA_R_32F, rows, columns, step);
    const int32_t batches = 2;
    step *= columns;
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, 4);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step, 8);
    return made;
  };
  const auto left = layout(k, m, leading), right = layout(k, n, k), sums = layout(m, n, m);

  cublasLtMatmulPreference_t preference;
  cublasLtMatmulPreferenceCreate(&preference);
  cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                                       &promised_alignment, 4);
  cublasLtMatmulHeuristicResult_t chosen;
  int found;
  if (const int status = cublasLtMatmulAlgoGetHeuristic(handle, operation, left, right, sums, sums,
                                                        preference, 1, &chosen, &found)) {
    return status;
  }
  const float one = 1;
  return cublasLtMatmul(handle, operation, &one, a, left, b, right, &one, c, sums, d, sums,
                        &chosen.algo, workspace, 256, nullptr);
}
