/* Inline, because libweft and the engine both read outputs. */
#pragma once

#include <weft/operations.h>

/* A new reference to its values as contiguous float32, which weft_tensor_get_const_data() gives. */
static inline WeftTensor *weft_tensor_read_floats(WeftTensor *tensor, GError **error) {
  WeftTensorInfo info = *weft_tensor_get_info(tensor);
  const gboolean quantised = info.quantization != NULL;
  if (info.dtype == WEFT_DTYPE_FLOAT32 && weft_tensor_is_contiguous(tensor) &&
      weft_memory_get_kind(weft_tensor_get_memory(tensor)) != WEFT_MEMORY_DEVICE)
    return weft_tensor_map(tensor, WEFT_ACCESS_READ, error) ? weft_tensor_ref(tensor) : NULL;

  info.dtype = WEFT_DTYPE_FLOAT32;
  info.strides = NULL;
  info.quantization = NULL;
  g_autoptr(WeftTensor) floats = weft_tensor_new_placed(&info, NULL, error);
  return floats && (quantised ? weft_tensor_dequantize(floats, tensor, NULL, error)
                              : weft_tensor_convert(floats, tensor, 1, 0, NULL, error))
             ? g_steal_pointer(&floats)
             : NULL;
}
