/* The contract between the compiler and the runtime: what a compiled library exports.
 * docs/library-format.md describes the plan. */
#ifndef LOOP_ABI_LIBRARY_H
#define LOOP_ABI_LIBRARY_H

#include <stdint.h>

/* Changes with any change to this header or to the meaning of the plan. */
#define LOOP_LIBRARY_FORMAT 2

/* The one exported symbol, a `const LoopLibrary`. */
#define LOOP_LIBRARY_SYMBOL "loop_library"

/* Arenas and workspaces start at a multiple of this many bytes, and so does each buffer in one. */
#define LOOP_ALIGNMENT 64

/* Runs tiles [begin, end) of a kernel on one example. Distinct tiles may run at the same time, each
 * thread with a workspace of its own, and the result does not depend on how they are shared out. */
typedef void (*LoopCpuKernel)(void *const *buffers, void *workspace, int64_t begin, int64_t end);

typedef struct LoopLibrary {
  int64_t format;                   /* The first field in every format. */
  const char *plan;                 /* JSON. */
  const LoopCpuKernel *cpu_kernels; /* In the order of the plan's CPU kernels. */
  const char *ptx;                  /* The generated kernels of target "cuda", by name. */
  const char *ptx_bf16;             /* Those of "cuda_bf16". */
} LoopLibrary;

#endif
