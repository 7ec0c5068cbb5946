/* What the kernels and the host that launches them agree on. */
#pragma once

#include "elements.h"
#include "taps.h"

/* So many jobs travel as the kernel's parameter, which saves a copy. These fit in 4 KiB; the build
 * raises the number where the toolkit allows more. */
#ifndef WEFT_CUDA_FEW_JOBS
#define WEFT_CUDA_FEW_JOBS 16
#endif

/* The one parameter of both passes. The grid's z is the slot. */
typedef struct {
  WeftTarget target;
  const WeftJob *jobs; /* NULL if they are in `few` */
  int32_t tile;        /* of weft_pass_lines */
  WeftJob few[WEFT_CUDA_FEW_JOBS];
} WeftPassLaunch;

/* weft_pass_gather: a thread makes WEFT_CUDA_RUN neighbouring pixels of one row. */
#define WEFT_CUDA_RUN 4
#define WEFT_CUDA_BLOCK_X 32
#define WEFT_CUDA_BLOCK_Y 4

/* weft_pass_lines: a block makes `tile` pixels of one row. It reads the source in chunks, and needs
 * a float of shared memory for each sample in them. */
#define WEFT_CUDA_LINES_BLOCK 128
#define WEFT_CUDA_CHUNK 16

WEFT_KERNEL_INLINE int64_t weft_cuda_lines_floats(const WeftJob *job, int tile) {
  const int outputs = tile < job->picture.width ? tile : job->picture.width;
  int64_t bytes = 0;
  for (int c = 0; c < 3; c++) {
    const WeftAxis *axis = &job->grid[c > 0].x;
    const int64_t between = (outputs - 1) * (axis->step < 0 ? -axis->step : axis->step);
    const int64_t samples =
        (between >> WEFT_POSITION_BITS) + (int64_t)(2 * weft_tap_radius(axis)) + 3;
    if (weft_starts_line(&job->sampling, c))
      bytes += (samples < axis->size ? samples : axis->size) * job->component[c].step +
               (int64_t)2 * WEFT_CUDA_CHUNK;
  }
  return bytes / weft_sample_bytes(&job->sampling);
}

/* weft_elements takes (WeftElementJob). A thread does WEFT_CUDA_RUN neighbours on the last axis. */
#define WEFT_CUDA_ELEMENTS_BLOCK 256

WEFT_KERNEL_INLINE int64_t weft_cuda_runs_in_row(const WeftElementJob *job) {
  return (job->count[job->rank - 1] + WEFT_CUDA_RUN - 1) / WEFT_CUDA_RUN;
}

/* weft_peaks takes (WeftPeaksJob), and weft_stamps (WeftStampsJob) in blocks like gather's. */
#define WEFT_CUDA_PEAKS_BLOCK 128
