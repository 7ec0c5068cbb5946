/* A model's raw outputs as GstTensorMeta, and as the field "tensors" of video caps. From 1.28 on.
 */
#pragma once

#include "model/model.h"

#include <gst/weft/weft.h>

gboolean gst_weft_tensors_are_supported(void);

/* The WeftOutputNames in `name_lists` that a GstTensor can hold. Those that `batch` has get its
 * shapes. */
GArray *gst_weft_tensors_list(const GPtrArray *name_lists, const WeftBatch *batch);

/* NULL for an empty list. */
GstStructure *gst_weft_tensors_describe(const GArray *names);

/* One slot's part of each output, in the order of `names`: a GstBuffer, which is fetched from a GPU
 * only if it is mapped. NULL if the batch lacks one. */
GstBufferList *gst_weft_tensors_cut(const GArray *names, const WeftBatch *batch, guint slot);

void gst_weft_tensors_attach(GstBuffer *buffer, const GArray *names, GstBufferList *parts);
