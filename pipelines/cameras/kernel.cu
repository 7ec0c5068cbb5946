// A block for each slot, whose threads read it side by side.
#include "kernel.h"

extern "C" __global__ void sum_slots(const BrightnessJob job) {
  const float *slot = job.values + static_cast<size_t>(blockIdx.x) * job.length;
  float sum = 0;
  for (int i = static_cast<int>(threadIdx.x); i < job.length; i += BRIGHTNESS_LANES)
    sum += __ldg(slot + i);
  __stcg(job.sums + static_cast<size_t>(blockIdx.x) * BRIGHTNESS_LANES + threadIdx.x, sum);
}
