// The part of cuBLASLt that compiled models use: column-major products that sum in float32.
#include <cublasLt.h>

#include <algorithm>
#include <cstring>

#include "../interpreter/numbers.h"
#include "../runtime/runtime.h"

namespace sim {
namespace {

// No kernel of the real library needs more of a matrix.
constexpr u32 kWidestAccess = 16;
constexpr u64 kWorkspaceAlignment = 256, kWantedWorkspace = 4096;

struct Layout {
  cudaDataType type;
  i64 rows, columns, leading;
  i32 batches = 1;
  i64 batch_stride = 0;

  bool operator==(const Layout&) const = default;
  u64 element_size() const { return type == CUDA_R_32F ? 4 : 2; }
  i64 index(i64 batch, i64 row, i64 column) const {
    return batch * batch_stride + column * leading + row;
  }
  u64 extent() const { return (index(batches - 1, rows - 1, columns - 1) + 1) * element_size(); }
};

struct Operation {
  i32 transposes_a = CUBLAS_OP_N, transposes_b = CUBLAS_OP_N;
  u32 epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  u64 workspace = 0;
  u32 alignments[4] = {256, 256, 256, 256};
  u32 reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
};

// It relies on all that the preference allowed, and on the alignment that the bias then had.
struct Algorithm {
  u64 workspace;
  u32 alignments[4], bias_alignment;
};

struct Matrix {
  Layout layout;
  u64 address;

  char* bytes() const { return device_bytes(address, layout.extent()); }

  float get(const char* data, i64 index) const {
    if (layout.type == CUDA_R_32F) return reinterpret_cast<const float*>(data)[index];
    const u16 bits = reinterpret_cast<const u16*>(data)[index];
    return layout.type == CUDA_R_16F ? from_half(bits) : from_bfloat(bits);
  }

  // One batch, as dense columns.
  std::vector<float> load(i64 batch, bool transposed = false) const {
    const char* data = bytes();
    std::vector<float> values(layout.rows * layout.columns);
    for (i64 column = 0; column < layout.columns; ++column) {
      for (i64 row = 0; row < layout.rows; ++row) {
        values[transposed ? row * layout.columns + column : column * layout.rows + row] =
            get(data, layout.index(batch, row, column));
      }
    }
    return values;
  }

  void store(i64 batch, const std::vector<float>& values) const {
    char* data = bytes();
    for (i64 i = 0; i < i64(values.size()); ++i) {
      const i64 index = layout.index(batch, i % layout.rows, i / layout.rows);
      if (layout.type == CUDA_R_32F) {
        reinterpret_cast<float*>(data)[index] = values[i];
      } else {
        reinterpret_cast<u16*>(data)[index] =
            layout.type == CUDA_R_16F ? to_half(values[i]) : to_bfloat(values[i]);
      }
    }
  }

  bool overlaps(const Matrix& other) const {
    return address < other.address + other.layout.extent() &&
           other.address < address + layout.extent();
  }

  bool is_dense() const {
    return layout.extent() == layout.batches * layout.rows * layout.columns * layout.element_size();
  }
};

struct Product {
  Operation operation;
  Matrix a, b, c, d;
  float alpha, beta;

  void run(i64 batch) const {
    const i64 m = d.layout.rows, n = d.layout.columns;
    const std::vector<float> left = a.load(batch, operation.transposes_a);
    const std::vector<float> right = b.load(batch, operation.transposes_b);
    const i64 depth = left.size() / m;
    std::vector<float> sums(m * n), added(m * n), bias(m);
    for (i64 column = 0; column < n; ++column) {
      for (i64 k = 0; k < depth; ++k) {
        const float factor = right[column * depth + k];
        for (i64 row = 0; row < m; ++row) sums[column * m + row] += left[k * m + row] * factor;
      }
    }
    if (beta != 0) added = c.load(batch);
    if (operation.epilogue & CUBLASLT_EPILOGUE_BIAS) {
      bias = Matrix{{d.layout.type, m, 1, m}, address_of(operation.bias)}.load(0);
    }
    for (i64 i = 0; i < m * n; ++i) {
      sums[i] = alpha * sums[i] + beta * added[i] + bias[i % m];
      // The library does not promise to keep NaN.
      if (operation.epilogue & CUBLASLT_EPILOGUE_RELU) sums[i] = std::fmax(sums[i], 0.0f);
    }
    d.store(batch, sums);
  }
};

struct Refusal {
  cublasStatus_t status;
  const char* why;
};

void require(bool condition, const char* why, cublasStatus_t status = CUBLAS_STATUS_INVALID_VALUE) {
  if (!condition) throw Refusal{status, why};
}

void require_support(bool condition, const char* why) {
  require(condition, why, CUBLAS_STATUS_NOT_SUPPORTED);
}

cublasStatus_t enter_library(const char* function, const Action& body) {
  if (const int status = planted_failure(function)) return cublasStatus_t(status);
  try {
    return enter(function, body) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    remember_message(function, refusal.why);
    return refusal.status;
  }
}

template <class T>
T& described(void* handle) {
  require(handle, "a descriptor is null");
  return *static_cast<T*>(handle);
}

template <class Handle, class T>
void describe(Handle* handle, T value) {
  *handle = reinterpret_cast<Handle>(new T(value));
}

template <class T>
void assign(T& attribute, const void* value, size_t size) {
  require(value && size == sizeof attribute, "the attribute has another size");
  memcpy(&attribute, value, size);
}

void set_attribute(Layout& layout, int attribute, const void* value, size_t size) {
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return assign(layout.batches, value, size);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return assign(layout.batch_stride, value, size);
  }
  require_support(false, "the simulator does not know this attribute");
}

void set_attribute(Operation& operation, int attribute, const void* value, size_t size) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return assign(operation.transposes_a, value, size);
    case CUBLASLT_MATMUL_DESC_TRANSB: return assign(operation.transposes_b, value, size);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(operation.epilogue, value, size);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(operation.bias, value, size);
  }
  require_support(false, "the simulator does not know this attribute");
}

void set_attribute(Preference& preference, int attribute, const void* value, size_t size) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference.workspace, value, size);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference.reduction_schemes, value, size);
  const u32 matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  require_support(matrix < 4, "the simulator does not know this attribute");
  assign(preference.alignments[matrix], value, size);
}

void check_problem(const Operation& operation, const Layout& a, const Layout& b, const Layout& c,
                   const Layout& d) {
  for (const Layout& layout : {a, b, c, d}) {
    require(layout.rows > 0 && layout.columns > 0, "a matrix is empty");
    require(layout.leading >= layout.rows, "a leading dimension is less than the rows");
    require(layout.batches == d.batches && d.batches > 0, "the batch counts differ");
  }
  const auto [m, k] =
      operation.transposes_a ? std::pair{a.columns, a.rows} : std::pair{a.rows, a.columns};
  const auto [depth, n] =
      operation.transposes_b ? std::pair{b.columns, b.rows} : std::pair{b.rows, b.columns};
  require(k == depth && m == c.rows && m == d.rows && n == c.columns && n == d.columns,
          "the shapes do not match");
  require(d.batches == 1 || d.batch_stride, "all the batches have one result");
  require_support(
      a.type == b.type && c.type == d.type && (d.type == a.type || d.type == CUDA_R_32F),
      "the types do not go together");
  require_support(operation.epilogue && operation.epilogue <= CUBLASLT_EPILOGUE_RELU_BIAS,
                  "the simulator does not know this epilogue");
}

void check_addresses(const Product& product, const Algorithm& algorithm) {
  const auto& [operation, a, b, c, d, alpha, beta] = product;
  for (int i = 0; const Matrix& matrix : {a, b, c, d}) {
    require_support(
        matrix.address % std::max<u64>(algorithm.alignments[i++], matrix.layout.element_size()) ==
            0,
        "a matrix is less aligned than the preference said");
  }
  require(!(operation.epilogue & CUBLASLT_EPILOGUE_BIAS) || operation.bias, "there is no bias");
  require_support(address_of(operation.bias) % algorithm.bias_alignment == 0,
                  "the bias is less aligned than when the algorithm was chosen");
  require(c.address != d.address || c.layout == d.layout, "C is D, but its layout differs");
  for (const Matrix& input : {a, b}) {
    require(!(d.overlaps(input) && d.is_dense()), "D overlaps A or B");
  }
}

}  // namespace
}  // namespace sim

using namespace sim;

#define LIBRARY_CALL(...) return enter_library(__func__, [&] { __VA_ARGS__; })

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  LIBRARY_CALL(refuse_during_capture(); describe(handle, char{}));
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  LIBRARY_CALL(synchronize_device(); delete &described<char>(handle));
}

const char* cublasLtGetStatusString(cublasStatus_t status) {
  static thread_local std::string text;
  return (text = "simulated cuBLASLt status " + std::to_string(status)).c_str();
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  LIBRARY_CALL(require_support(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF,
                               "the simulator does not know this type");
               describe(layout, Layout{type, i64(rows), i64(columns), leading}));
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t size) {
  LIBRARY_CALL(set_attribute(described<Layout>(layout), attribute, value, size));
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  LIBRARY_CALL(delete reinterpret_cast<Layout*>(layout));
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t sums,
                                        cudaDataType_t scales) {
  LIBRARY_CALL(require_support(sums == CUBLAS_COMPUTE_32F && scales == CUDA_R_32F,
                               "the simulator sums only in float32");
               describe(operation, Operation{}));
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  LIBRARY_CALL(set_attribute(described<Operation>(operation), attribute, value, size));
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  LIBRARY_CALL(delete reinterpret_cast<Operation*>(operation));
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  LIBRARY_CALL(describe(preference, Preference{}));
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t size) {
  LIBRARY_CALL(set_attribute(described<Preference>(preference), attribute, value, size));
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  LIBRARY_CALL(delete reinterpret_cast<Preference*>(preference));
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  return enter_library(__func__, [&] {
    require(handle, "there is no handle", CUBLAS_STATUS_NOT_INITIALIZED);
    require(wanted > 0, "no algorithm is wanted");
    check_problem(described<Operation>(operation), described<Layout>(a), described<Layout>(b),
                  described<Layout>(c), described<Layout>(d));
    const Preference& allowed = described<Preference>(preference);
    Algorithm algorithm{std::min(allowed.workspace, kWantedWorkspace)};
    for (int i = 0; i < 4; ++i)
      algorithm.alignments[i] = std::clamp(allowed.alignments[i], 1u, kWidestAccess);
    const u64 bias = address_of(described<Operation>(operation).bias);
    algorithm.bias_alignment = 1 << std::countr_zero(bias | kWidestAccess);
    results[0] = {
        .workspaceSize = algorithm.workspace, .state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
    memcpy(&results[0].algo, &algorithm, sizeof algorithm);
    *found = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* chosen,
                              void* workspace, size_t workspace_size, cudaStream_t stream) {
  return enter_library(__func__, [&] {
    require(handle, "there is no handle", CUBLAS_STATUS_NOT_INITIALIZED);
    const Product product{described<Operation>(operation),
                          {described<Layout>(a_layout), address_of(a)},
                          {described<Layout>(b_layout), address_of(b)},
                          {described<Layout>(c_layout), address_of(c)},
                          {described<Layout>(d_layout), address_of(d)},
                          *static_cast<const float*>(alpha),
                          *static_cast<const float*>(beta)};
    Algorithm algorithm{0, {kWidestAccess, kWidestAccess, kWidestAccess, kWidestAccess}, 1};
    if (chosen) memcpy(&algorithm, chosen, sizeof algorithm);
    require(algorithm.alignments[0], "the algorithm did not come from the heuristic");
    require(workspace_size >= algorithm.workspace,
            "the workspace is less than the algorithm needs");
    require(address_of(workspace) % kWorkspaceAlignment == 0,
            "the workspace is not aligned to 256 bytes");
    check_problem(product.operation, product.a.layout, product.b.layout, product.c.layout,
                  product.d.layout);
    check_addresses(product, algorithm);
    enqueue(stream, [product, workspace, workspace_size] {
      if (workspace_size)
        memset(device_bytes(address_of(workspace), workspace_size), 0xff, workspace_size);
      for (i32 batch = 0; batch < product.d.layout.batches; ++batch) product.run(batch);
      ++counters.launches;
    });
  });
}
