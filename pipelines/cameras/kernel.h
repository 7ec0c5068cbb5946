/* The kernel's one parameter. */
#pragma once

#define BRIGHTNESS_LANES 128

typedef struct {
  const float *values; /* [slots, length] */
  float *sums;         /* [slots, BRIGHTNESS_LANES] */
  int length;
} BrightnessJob;
