#pragma once

#include "backend/backend.h"
#include "backend/onnx-api.h"

typedef struct {
  WeftBackend backend;
  WeftOrtHandle session, run_options;
  WeftOrtHandle place; /* the OrtMemoryInfo of inputs and outputs */
} WeftOnnx;

/* onnx-run.c */
gboolean weft_onnx_run(WeftBackend *backend, WeftTensor *const *inputs, GPtrArray *outputs,
                       GError **error);

/* From an OrtTensorTypeAndShapeInfo. */
gboolean weft_onnx_read_info(WeftOrtHandle shape, WeftTensorInfo *info, GError **error);

/* onnx-graph.c: gives each integer port the scale and zero of the node that reads or makes it. */
void weft_onnx_find_quantization(const char *path, GArray *ports, gboolean are_inputs);
