/* The mean value of each slot of a float32 batch, worked out where the tensor lives. */
#pragma once

#include <weft/weft.h>

typedef struct Brightness Brightness;

Brightness *brightness_new(WeftDevice *device, GError **error);
void brightness_free(Brightness *brightness);

gboolean brightness_measure(Brightness *brightness, const WeftBatch *batch, float *means,
                            GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Brightness, brightness_free)
