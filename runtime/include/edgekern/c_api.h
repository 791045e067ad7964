/* The C API: plain data for tensors and arguments, and calls into a generated registry.
 *
 * The C++ classes are thin wrappers around these structs. Start every struct from all zeros:
 * zero is a valid "not given" for each field that a later release may append.
 */
#ifndef EDGEKERN_C_API_H
#define EDGEKERN_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Rises whenever code from an older generator would no longer work with this runtime. */
#define EDGEKERN_ABI_VERSION 1

#define EDGEKERN_MAX_DIM 16

#ifdef __cplusplus
extern "C" {
#endif

/* Codes below 0x80 have ExecuTorch's numbers. */
typedef int32_t edgekern_error;
enum {
  EDGEKERN_OK = 0x00,
  EDGEKERN_INTERNAL = 0x01,
  EDGEKERN_NOT_SUPPORTED = 0x10,
  EDGEKERN_NOT_IMPLEMENTED = 0x11,
  EDGEKERN_INVALID_ARGUMENT = 0x12,
  EDGEKERN_INVALID_TYPE = 0x13,
  EDGEKERN_OPERATOR_MISSING = 0x14,
  EDGEKERN_MEMORY_ALLOCATION_FAILED = 0x21,
  EDGEKERN_ACCESS_FAILED = 0x22,
  EDGEKERN_INVALID_EXTERNAL_DATA = 0x24,
  EDGEKERN_DTYPE_UNSUPPORTED = 0x80,
  EDGEKERN_LAYOUT_UNSUPPORTED = 0x81,
  EDGEKERN_VERSION_MISMATCH = 0x82,
  EDGEKERN_DEVICE_MISMATCH = 0x83,
  EDGEKERN_DEVICE_FAILURE = 0x84
};

/* X(C++ name, C name, number, bytes). The numbers are ExecuTorch's and PyTorch's. */
#define EDGEKERN_FOR_EACH_DTYPE(X)           \
  X(Byte, BYTE, 0, 1)                        \
  X(Char, CHAR, 1, 1)                        \
  X(Short, SHORT, 2, 2)                      \
  X(Int, INT, 3, 4)                          \
  X(Long, LONG, 4, 8)                        \
  X(Half, HALF, 5, 2)                        \
  X(Float, FLOAT, 6, 4)                      \
  X(Double, DOUBLE, 7, 8)                    \
  X(ComplexHalf, COMPLEX_HALF, 8, 4)         \
  X(ComplexFloat, COMPLEX_FLOAT, 9, 8)       \
  X(ComplexDouble, COMPLEX_DOUBLE, 10, 16)   \
  X(Bool, BOOL, 11, 1)                       \
  X(QInt8, QINT8, 12, 1)                     \
  X(QUInt8, QUINT8, 13, 1)                   \
  X(QInt32, QINT32, 14, 4)                   \
  X(BFloat16, BFLOAT16, 15, 2)               \
  X(QUInt4x2, QUINT4X2, 16, 1)               \
  X(QUInt2x4, QUINT2X4, 17, 1)               \
  X(Bits1x8, BITS1X8, 18, 1)                 \
  X(Bits2x4, BITS2X4, 19, 1)                 \
  X(Bits4x2, BITS4X2, 20, 1)                 \
  X(Bits8, BITS8, 21, 1)                     \
  X(Bits16, BITS16, 22, 2)                   \
  X(Float8_e5m2, FLOAT8_E5M2, 23, 1)         \
  X(Float8_e4m3fn, FLOAT8_E4M3FN, 24, 1)     \
  X(Float8_e5m2fnuz, FLOAT8_E5M2FNUZ, 25, 1) \
  X(Float8_e4m3fnuz, FLOAT8_E4M3FNUZ, 26, 1) \
  X(UInt16, UINT16, 27, 2)                   \
  X(UInt32, UINT32, 28, 4)                   \
  X(UInt64, UINT64, 29, 8)

typedef int32_t edgekern_dtype;
enum {
#define EDGEKERN_DEFINE(name, c_name, number, bytes) EDGEKERN_DTYPE_##c_name = number,
  EDGEKERN_FOR_EACH_DTYPE(EDGEKERN_DEFINE)
#undef EDGEKERN_DEFINE
      EDGEKERN_DTYPE_COUNT
};

/* Where a tensor's data lies. The numbers are ExecuTorch's and PyTorch's. */
typedef int32_t edgekern_device;
enum { EDGEKERN_DEVICE_CPU = 0, EDGEKERN_DEVICE_CUDA = 1 };

/* A view of dense memory that the caller owns. The rank never changes. */
typedef struct edgekern_tensor {
  void* data;
  const int32_t* sizes;
  /* Dimensions from outermost to innermost in memory; NULL means 0, 1, 2, ... */
  const uint8_t* dim_order;
  int32_t dim;
  edgekern_dtype dtype;
  /* Bytes at `data`. When not 0, a kernel may resize the tensor by writing to `sizes`. */
  size_t capacity;
  /* When not NULL, decides every resize instead of `capacity`, and updates `sizes` in place. */
  edgekern_error (*resize)(void* owner, const int32_t* sizes, int32_t dim);
  void* owner;
  /* Of `data` alone: `sizes` and `dim_order` are always the host's. */
  edgekern_device device;
} edgekern_tensor;

typedef int32_t edgekern_tag;
enum {
  EDGEKERN_TAG_NONE,
  EDGEKERN_TAG_TENSOR,      /* as.tensor */
  EDGEKERN_TAG_INT,         /* as.integer; also ScalarType and MemoryFormat */
  EDGEKERN_TAG_DOUBLE,      /* as.real */
  EDGEKERN_TAG_BOOL,        /* as.boolean */
  EDGEKERN_TAG_STRING,      /* as.list of char */
  EDGEKERN_TAG_INT_LIST,    /* as.list of int64_t */
  EDGEKERN_TAG_DOUBLE_LIST, /* as.list of double */
  EDGEKERN_TAG_BOOL_LIST,   /* as.list of bool */
  EDGEKERN_TAG_TENSOR_LIST  /* as.list of edgekern_value: tensors, or None in a `Tensor?[]` */
};

typedef struct edgekern_list {
  const void* items;
  size_t size;
} edgekern_list;

/* One boxed argument. It borrows whatever it points to. */
typedef struct edgekern_value {
  edgekern_tag tag;
  union {
    edgekern_tensor* tensor;
    int64_t integer;
    double real;
    bool boolean;
    edgekern_list list;
  } as;
} edgekern_value;

typedef void (*edgekern_task)(void* state, size_t index);

/* What the caller lends to kernels. All zeros means no scratch memory and one thread. */
typedef struct edgekern_resources {
  void* scratch;
  size_t scratch_size;
  /* Asked when `scratch` is used up. The memory must last until the call returns. */
  void* (*allocate)(void* allocator, size_t size, size_t alignment);
  void* allocator;
  /* Runs task(state, i) for every i below count, on any threads, and returns when all are done. */
  void (*parallel_for)(void* pool, size_t count, edgekern_task task, void* state);
  void* pool;
  size_t threads;
  /* The cudaStream_t that CUDA kernels are queued on; NULL is the default stream. */
  void* stream;
} edgekern_resources;

typedef struct edgekern_status {
  edgekern_error error;
  /* Constant text, never NULL. Empty on success, and with EDGEKERN_NO_MESSAGES. */
  const char* message;
  /* The position of the argument that has the wrong type, or -1. */
  int32_t argument;
  /* The most scratch bytes asked for at once, padding and a refused request included. */
  size_t scratch_peak;
} edgekern_status;

struct edgekern_boxed_call;

/* A handle on a generated table; get one from NAME_kernels(). Its fields are private. */
typedef struct edgekern_registry {
  uint32_t abi_version;
  uint32_t size;
  const char* names;
  const uint32_t* name_offsets;
  const uint32_t* slots;
  uint32_t slot_mask;
  void (*dispatch)(uint32_t index, struct edgekern_boxed_call* call);
} edgekern_registry;

/* An operator that was looked up once, to be called many times. Its fields are private. */
typedef struct edgekern_operator {
  const char* name;
  uint32_t index;
  void (*dispatch)(uint32_t index, struct edgekern_boxed_call* call);
} edgekern_operator;

size_t edgekern_registry_size(const edgekern_registry* registry);

/* The name of an operator, such as "aten::add.out", or NULL past the end. */
const char* edgekern_registry_name(const edgekern_registry* registry, size_t index);

/* Looks an operator up by name. After a failure, `*found` fails every call. */
edgekern_status edgekern_find(const edgekern_registry* registry, const char* name,
                              edgekern_operator* found);

/* Says whether a kernel takes these arguments, and if not, why. Runs nothing. */
edgekern_status edgekern_accepts(const edgekern_operator* op, const edgekern_value* args,
                                 size_t count);

/* Runs the kernel that fits. `args` holds every schema argument in order, defaults included.
 * An operator that returns a new value takes one more entry, which receives it; for a tensor,
 * that entry must point to an edgekern_tensor to overwrite. `resources` may be NULL. */
edgekern_status edgekern_invoke(const edgekern_operator* op, const edgekern_resources* resources,
                                edgekern_value* args, size_t count);

/* The name of a code, such as "DtypeUnsupported". */
const char* edgekern_error_name(edgekern_error error);

#ifdef __cplusplus
}
#endif

#endif
