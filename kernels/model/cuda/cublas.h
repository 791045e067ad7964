// A matrix product by cuBLASLt: out = left right + bias + residual, with some parts left out.
//
// Its matrices lie by columns and ours by rows, so it computes the transpose: right' left'.
#pragma once

#include <cublasLt.h>

#include <initializer_list>

#include "model/cuda/step.h"

namespace edgekern::model::device {

// In elements. A matrix's address, and both of these, come to multiples of 16 bytes.
struct Spacing {
  // From line to line, and from matrix to matrix.
  int64_t pitch, step;
  // Whether the lines are its columns.
  bool is_by_columns;
};

struct LibraryProblem {
  cudaDataType_t type;
  int32_t batch;
  int64_t rows, depth, columns;
  // The last two lie by rows.
  Spacing left, right, residual, out;
  cublasLtEpilogue_t epilogue;
  // At the start of scratch.
  uint64_t workspace_bytes;
};

class LibraryProduct {
 public:
  LibraryProduct() = default;
  LibraryProduct(const LibraryProduct&) = delete;
  LibraryProduct& operator=(const LibraryProduct&) = delete;

  ~LibraryProduct() {
    for (cublasLtMatrixLayout_t layout : {left_, right_, residual_, out_}) {
      if (layout) cublasLtMatrixLayoutDestroy(layout);
    }
    if (preference_) cublasLtMatmulPreferenceDestroy(preference_);
    if (operation_) cublasLtMatmulDescDestroy(operation_);
  }

  const char* set_up(const DeviceStep& step, const LibraryProblem& p) {
    workspace_bytes_ = p.workspace_bytes;
    EDGEKERN_TRY_CUBLAS(cublasLtMatmulDescCreate(&operation_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    EDGEKERN_TRY_CUBLAS(set(CUBLASLT_MATMUL_DESC_TRANSA, transposition(p.right)));
    EDGEKERN_TRY_CUBLAS(set(CUBLASLT_MATMUL_DESC_TRANSB, transposition(p.left)));
    EDGEKERN_TRY_CUBLAS(set(CUBLASLT_MATMUL_DESC_EPILOGUE, static_cast<uint32_t>(p.epilogue)));
    if (p.epilogue == CUBLASLT_EPILOGUE_BIAS) {
      // The choice looks only at how this address is aligned.
      EDGEKERN_TRY_CUBLAS(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, step.scratch + kAlignment));
    }
    EDGEKERN_TRY_CUBLAS(describe(left_, p, p.rows, p.depth, p.left));
    EDGEKERN_TRY_CUBLAS(describe(right_, p, p.depth, p.columns, p.right));
    EDGEKERN_TRY_CUBLAS(describe(residual_, p, p.rows, p.columns, p.residual));
    EDGEKERN_TRY_CUBLAS(describe(out_, p, p.rows, p.columns, p.out));
    return choose(step);
  }

  // `bias` and `residual` may be null, and `residual` may be `out`.
  const char* run(const DeviceStep& step, const void* left, const void* right, const void* bias,
                  const void* residual, void* out) {
    if (bias) EDGEKERN_TRY_CUBLAS(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
    const float alpha = 1, beta = residual ? 1 : 0;
    EDGEKERN_TRY_CUBLAS(cublasLtMatmul(step.cublas, operation_, &alpha, right, right_, left, left_,
                                       &beta, residual ? residual : out, residual_, out, out_,
                                       &algorithm_, step.scratch, workspace_bytes_, step.stream));
    return nullptr;
  }

 private:
  static constexpr uint32_t kAlignment = 16;

  static int32_t transposition(const Spacing& spacing) {
    return spacing.is_by_columns ? CUBLAS_OP_T : CUBLAS_OP_N;
  }

  static cublasStatus_t describe(cublasLtMatrixLayout_t& layout, const LibraryProblem& p,
                                 int64_t rows, int64_t columns, const Spacing& spacing) {
    const int64_t length = spacing.is_by_columns ? rows : columns;
    const int64_t lines = spacing.is_by_columns ? columns : rows;
    cublasStatus_t status =
        cublasLtMatrixLayoutCreate(&layout, p.type, length, lines, spacing.pitch);
    if (status != CUBLAS_STATUS_SUCCESS || p.batch == 1) return status;
    status = cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &p.batch,
                                              sizeof p.batch);
    if (status != CUBLAS_STATUS_SUCCESS) return status;
    return cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                            &spacing.step, sizeof spacing.step);
  }

  template <typename T>
  cublasStatus_t set(cublasLtMatmulDescAttributes_t attribute, T value) {
    return cublasLtMatmulDescSetAttribute(operation_, attribute, &value, sizeof value);
  }

  template <typename T>
  cublasStatus_t prefer(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
    return cublasLtMatmulPreferenceSetAttribute(preference_, attribute, &value, sizeof value);
  }

  const char* choose(const DeviceStep& step) {
    EDGEKERN_TRY_CUBLAS(cublasLtMatmulPreferenceCreate(&preference_));
    EDGEKERN_TRY_CUBLAS(prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes_));
    // The other schemes round partial sums to the output's type.
    EDGEKERN_TRY_CUBLAS(prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                               uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
    for (const auto attribute :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      EDGEKERN_TRY_CUBLAS(prefer(attribute, kAlignment));
    }
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    EDGEKERN_TRY_CUBLAS(cublasLtMatmulAlgoGetHeuristic(
        step.cublas, operation_, right_, left_, residual_, out_, preference_, 1, &best, &found));
    if (found == 0) return EDGEKERN_MESSAGE("cuBLASLt has no algorithm for this product");
    algorithm_ = best.algo;
    return nullptr;
  }

  cublasLtMatmulDesc_t operation_ = nullptr;
  cublasLtMatrixLayout_t left_ = nullptr, right_ = nullptr, residual_ = nullptr, out_ = nullptr;
  cublasLtMatmulPreference_t preference_ = nullptr;
  cublasLtMatmulAlgo_t algorithm_{};
  uint64_t workspace_bytes_ = 0;
};

}  // namespace edgekern::model::device
