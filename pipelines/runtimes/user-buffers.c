/* A batch as onnx-mlir and Qualcomm's SNPE and QNN take it. Neither header is needed: it prints the
 * arguments of their calls.
 *
 *   user-buffers SOURCE */
#include <gst/weft/weft.h>
#include <stdlib.h>

static void print_list(const char *name, const gint64 *numbers, guint count) {
  g_print("  %s:", name);
  for (guint i = 0; i < count; i++)
    g_print(" %" G_GINT64_FORMAT, numbers[i]);
  g_print("\n");
}

/* omTensorCreate(data, shape, rank, type) borrows the bytes, and counts strides in elements. The
 * compiled code reads them as contiguous, which a batch is. */
static void show_onnx_mlir(const WeftTensor *slots) {
  const WeftTensorInfo *info = weft_tensor_get_info(slots);
  gint64 strides[WEFT_MAX_RANK];
  for (guint axis = 0; axis < info->rank; axis++)
    strides[axis] = weft_tensor_get_element_stride(slots, axis);
  g_print("OMTensor\n");
  print_list("shape", info->shape, info->rank);
  print_list("strides in elements", strides, info->rank);
  g_print("  OM_DATA_TYPE: %d\n  address modulo 64: %u\n", info->dtype,
          (guint)((guintptr)weft_tensor_get_const_data(slots) % 64));
}

/* createUserBuffer(data, size, strides, encoding) counts strides in bytes. */
static void show_user_buffer(const char *title, const WeftTensor *slots) {
  const WeftTensorInfo *info = weft_tensor_get_info(slots);
  const float step = info->quantization->scales[0];
  const int zero = info->quantization->zero_points[0];
  g_print("%s\n", title);
  print_list("strides in bytes", info->strides, info->rank);
  g_print("  size: %" G_GINT64_FORMAT "\n", info->shape[0] * info->strides[0]);
  g_print("  UserBufferEncodingTfN: stepFor0 %d, stepSize %g, bWidth 8\n", zero, step);
  /* QNN adds its offset, where the others take a zero away. */
  g_print("  Qnn_ScaleOffset_t: scale %g, offset %d\n", step, -zero);
}

static gboolean show(const WeftBatch *batch, GError **error) {
  /* As IBufferAttributes::getAlignments() might ask: each axis a multiple of so many elements. */
  const WeftPlacement aligned = {.struct_size = sizeof aligned, .multiples = {1, 1, 32, 4}};
  g_autoptr(WeftTensor) slots = weft_batch_new_slots(batch, weft_batch_get_tensor(batch), error);
  g_autoptr(WeftTensor) padded = slots ? weft_tensor_new_clone(slots, &aligned, NULL, error) : NULL;
  if (!padded)
    return FALSE;
  show_onnx_mlir(slots);
  show_user_buffer("IUserBuffer, in place", slots);
  show_user_buffer("IUserBuffer, in an aligned copy", padded);
  return TRUE;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline =
      gst_parse_launch("weftsrc name=source ! weftbatch device=cpu width=300 height=200 "
                       "layout=nhwc dtype=uint8 scale=1/255 mean=0.5 std=0.5 quant-scale=0.0078125 "
                       "quant-zero=128 ! weftsink name=sink pull=true",
                       &error);
  if (error || argc != 2) {
    g_printerr("%s\n", error ? error->message : "usage: user-buffers SOURCE");
    return EXIT_FAILURE;
  }
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "source::uri", argv[1], NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(WeftBatch) batch = gst_weft_sink_pull(sink, 30 * GST_SECOND);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (batch && show(batch, &error))
    return EXIT_SUCCESS;
  g_printerr("%s\n", error ? error->message : "the source gave no frame; check its name");
  return EXIT_FAILURE;
}
