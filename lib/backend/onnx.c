/* Opens a model in ONNX Runtime. */
#include "backend/onnx.h"

#include "core/processors.h"

static gboolean read_port(WeftOnnx *onnx, gboolean input, size_t index, WeftPort *port,
                          GError **error) {
  const WeftOrt *ort = &weft_ort;
  char *name = NULL;
  if (!weft_ort_check((input ? ort->SessionGetInputName : ort->SessionGetOutputName)(
                          onnx->session, index, ort->allocator, &name),
                      error))
    return FALSE;
  port->name = g_strdup(name);
  WEFT_ORT_CALL(NULL, AllocatorFree, ort->allocator, name);

  WeftOrtHandle type = NULL, shape = NULL;
  const gboolean ok =
      weft_ort_check((input ? ort->SessionGetInputTypeInfo
                            : ort->SessionGetOutputTypeInfo)(onnx->session, index, &type),
                     error) &&
      WEFT_ORT_CALL(error, CastTypeInfoToTensorInfo, type, &shape) &&
      (shape ? weft_onnx_read_info(shape, &port->info, error)
             : weft_fail(error, MODEL, "it is not a tensor; export the model without it"));
  ort->ReleaseTypeInfo(type);
  if (!ok)
    g_prefix_error(error, "%s '%s': ", input ? "input" : "output", port->name);
  return ok;
}

static GArray *read_ports(WeftOnnx *onnx, gboolean input, GError **error) {
  size_t count = 0;
  if (!weft_ort_check((input ? weft_ort.SessionGetInputCount
                             : weft_ort.SessionGetOutputCount)(onnx->session, &count),
                      error))
    return NULL;

  g_autoptr(GArray) ports = weft_ports_new();
  g_array_set_size(ports, count);
  for (size_t i = 0; i < count; i++)
    if (!read_port(onnx, input, i, &g_array_index(ports, WeftPort, i), error))
      return NULL;
  return g_steal_pointer(&ports);
}

/* Updating by strings starts the options afresh, so the stream comes second. Setting it sets
 * has_user_compute_stream too. */
static gboolean add_cuda(WeftOrtHandle session_options, const char *device, gpointer stream,
                         GError **error) {
  /* An exhaustive search would run again for every size of batch. */
  const char *keys[] = {"device_id", "cudnn_conv_algo_search"}, *values[] = {device, "HEURISTIC"};
  WeftOrtHandle options = NULL;
  const gboolean ok =
      WEFT_ORT_CALL(error, CreateCUDAProviderOptions, &options) &&
      WEFT_ORT_CALL(error, UpdateCUDAProviderOptions, options, keys, values, G_N_ELEMENTS(keys)) &&
      WEFT_ORT_CALL(error, UpdateCUDAProviderOptionsWithValue, options, "user_compute_stream",
                    stream) &&
      WEFT_ORT_CALL(error, SessionOptionsAppendExecutionProvider_CUDA_V2, session_options, options);
  g_clear_pointer(&options, weft_ort.ReleaseCUDAProviderOptions);
  return ok;
}

static gboolean add_tensorrt(WeftOrtHandle session_options, const char *device, gpointer stream,
                             GError **error) {
  const char *key = "device_id";
  WeftOrtHandle options = NULL;
  const gboolean ok =
      WEFT_ORT_CALL(error, CreateTensorRTProviderOptions, &options) &&
      WEFT_ORT_CALL(error, UpdateTensorRTProviderOptions, options, &key, &device, 1) &&
      WEFT_ORT_CALL(error, UpdateTensorRTProviderOptionsWithValue, options, "user_compute_stream",
                    stream) &&
      WEFT_ORT_CALL(error, SessionOptionsAppendExecutionProvider_TensorRT_V2, session_options,
                    options);
  g_clear_pointer(&options, weft_ort.ReleaseTensorRTProviderOptions);
  return ok;
}

/* CUDA follows TensorRT, for the nodes that TensorRT does not take. */
static gboolean add_providers(WeftOrtHandle options, WeftProvider provider, WeftStream *stream,
                              GError **error) {
  g_autofree char *device =
      g_strdup_printf("%d", weft_device_get_index(weft_stream_get_device(stream)));
  gpointer handle = weft_stream_get_handle(stream);
  g_autoptr(GError) cause = NULL;
  if (provider == WEFT_PROVIDER_CPU ||
      ((provider == WEFT_PROVIDER_CUDA || add_tensorrt(options, device, handle, &cause)) &&
       add_cuda(options, device, handle, &cause)))
    return TRUE;
  return weft_fail(error, UNAVAILABLE,
                   "%s cannot use its %s provider (%s); name a build that can in WEFT_ONNXRUNTIME",
                   weft_ort.version, weft_key_get_choice_name(WEFT_KEY_PROVIDER, provider),
                   cause->message);
}

static gboolean create_session(WeftOnnx *onnx, const char *path, WeftProvider provider,
                               GError **error) {
  const guint threads = weft_thread_count(error);
  WeftOrtHandle options = NULL;
  g_autoptr(GError) cause = NULL;
  /* Between runs its threads must not spin on the processors that decode the next frames. */
  gboolean ok =
      threads && WEFT_ORT_CALL(error, CreateSessionOptions, &options) &&
      WEFT_ORT_CALL(error, SetIntraOpNumThreads, options, (int)threads) &&
      WEFT_ORT_CALL(error, AddSessionConfigEntry, options, "session.force_spinning_stop", "1") &&
      add_providers(options, provider, onnx->backend.stream, error);
  if (ok &&
      !WEFT_ORT_CALL(&cause, CreateSession, weft_ort.environment, path, options, &onnx->session))
    ok = weft_fail(error, MODEL,
                   "%s cannot load it (%s); if it is truncated or not an ONNX file, "
                   "download or export it again",
                   weft_ort.version, cause->message);
  weft_ort.ReleaseSessionOptions(options);
  return ok;
}

static gboolean prepare_runs(WeftOnnx *onnx, WeftDevice *device, GError **error) {
  const gboolean on_gpu = weft_device_get_kind(device) == WEFT_DEVICE_CUDA;
  return WEFT_ORT_CALL(error, CreateMemoryInfo, on_gpu ? "Cuda" : "Cpu", WEFT_ORT_DEVICE_ALLOCATOR,
                       weft_device_get_index(device), WEFT_ORT_MEMORY_DEFAULT, &onnx->place) &&
         WEFT_ORT_CALL(error, CreateRunOptions, &onnx->run_options) &&
         WEFT_ORT_CALL(error, AddRunConfigEntry, onnx->run_options,
                       "disable_synchronize_execution_providers", on_gpu ? "1" : "0");
}

static char *read_metadata(WeftBackend *backend, const char *key) {
  WeftOrtHandle metadata = NULL;
  char *value = NULL;
  if (WEFT_ORT_CALL(NULL, SessionGetModelMetadata, ((WeftOnnx *)backend)->session, &metadata))
    WEFT_ORT_CALL(NULL, ModelMetadataLookupCustomMetadataMap, metadata, weft_ort.allocator, key,
                  &value);
  g_clear_pointer(&metadata, weft_ort.ReleaseModelMetadata);
  char *copy = g_strdup(value);
  if (value)
    WEFT_ORT_CALL(NULL, AllocatorFree, weft_ort.allocator, value);
  return copy;
}

static void set_cancelled(WeftBackend *backend, gboolean cancelled) {
  WeftOrtHandle options = ((WeftOnnx *)backend)->run_options;
  weft_ort_check(cancelled ? weft_ort.RunOptionsSetTerminate(options)
                           : weft_ort.RunOptionsUnsetTerminate(options),
                 NULL);
}

static void free_backend(WeftBackend *backend) {
  g_autofree WeftOnnx *onnx = (WeftOnnx *)backend;
  /* The session's work and values must end before it does, and it before its stream. */
  if (backend->stream) {
    weft_stream_synchronize(backend->stream, NULL);
    weft_device_drain(weft_stream_get_device(backend->stream));
  }
  weft_ort.ReleaseSession(onnx->session);
  weft_ort.ReleaseRunOptions(onnx->run_options);
  weft_ort.ReleaseMemoryInfo(onnx->place);
  g_clear_pointer(&backend->inputs, g_array_unref);
  g_clear_pointer(&backend->outputs, g_array_unref);
  weft_stream_unref(backend->stream);
}

WeftBackend *weft_onnx_backend_new(const char *path, WeftProvider provider, WeftDevice *device,
                                   GError **error) {
  if (!weft_ort_load(error))
    return NULL;

  WeftOnnx *onnx = g_new0(WeftOnnx, 1);
  WeftBackend *backend = &onnx->backend;
  *backend = (WeftBackend){
      .stream = weft_stream_new(device, error),
      .version = weft_ort.version,
      .run = weft_onnx_run,
      .read_metadata = read_metadata,
      .set_cancelled = set_cancelled,
      .free = free_backend,
  };
  if (backend->stream && create_session(onnx, path, provider, error) &&
      prepare_runs(onnx, device, error))
    backend->inputs = read_ports(onnx, TRUE, error);
  if (backend->inputs)
    backend->outputs = read_ports(onnx, FALSE, error);
  if (backend->outputs) {
    weft_onnx_find_quantization(path, backend->inputs, TRUE);
    weft_onnx_find_quantization(path, backend->outputs, FALSE);
  } else {
    g_clear_pointer(&backend, free_backend);
  }
  return backend;
}
