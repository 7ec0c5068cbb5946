/* For code that the processor's kernels and the GPU's share. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define WEFT_KERNEL_INLINE static __host__ __device__ __forceinline__
#else
#define WEFT_KERNEL_INLINE static inline __attribute__((always_inline))
#endif

/* For code that both share, and that reaches memory through these two. cuda/module.cu gives them
 * their meaning on a GPU. */
#ifdef __CUDACC__
#define WEFT_MEMORY_INLINE static __device__ __forceinline__
#else
#define WEFT_MEMORY_INLINE WEFT_KERNEL_INLINE
#endif
#ifndef WEFT_LOAD
#define WEFT_LOAD(from) (*(from))
#define WEFT_STORE(to, value) (*(to) = (value))
#endif
