/* I/O binding on the GPU. The model runs once at the call, on zeros, for its outputs' shapes; then
 * the stream downloads the input, runs it in a host function and uploads the outputs. Its memory
 * goes with its last output value, so releasing those too early is a use after free. */
#include "stand-in.h"

#include <weft/tensor.h>

#define MAX_PORTS 12
#define OK(call) g_assert_true(!(call))

typedef struct {
  const char *name;
  ONNXTensorElementDataType type;
  size_t rank, size;
  int64_t shape[WEFT_MAX_RANK];
  void *device, *pinned;
} Port;

typedef struct {
  OrtSession *session;
  Placement placement;
  CUcontext context;
  Port inputs[MAX_PORTS], outputs[MAX_PORTS];
  size_t n_inputs, n_outputs;
  gboolean has_run;
} Run;

static gboolean is_ours(gconstpointer binding) {
  return stand_in_get(binding) != NULL;
}

static void run_clear(gpointer data) {
  const Run *run = data;
  OK(cuCtxPushCurrent(run->context));
  for (size_t i = 0; run->has_run && i < run->n_outputs; i++)
    OK(cuMemFree((CUdeviceptr)run->outputs[i].device) || cuMemFreeHost(run->outputs[i].pinned));
  for (size_t i = 0; run->has_run && i < run->n_inputs; i++)
    OK(cuMemFreeHost(run->inputs[i].pinned));
  OK(cuCtxPopCurrent(NULL));
}

static void run_unref(gpointer run) {
  g_atomic_rc_box_release_full(run, run_clear);
}

static void *describe(OrtValue *value, Port *port) {
  OrtTensorTypeAndShapeInfo *info = NULL;
  void *data = NULL;
  OK(real->GetTensorTypeAndShape(value, &info) || real->GetTensorElementType(info, &port->type) ||
     real->GetDimensionsCount(info, &port->rank) ||
     real->GetDimensions(info, port->shape, port->rank) ||
     real->GetTensorShapeElementCount(info, &port->size) ||
     real->GetTensorMutableData(value, &data));
  real->ReleaseTensorTypeAndShapeInfo(info);
  port->size *= weft_dtype_get_size((WeftDType)port->type);
  return data;
}

static OrtValue *make_value(const Port *port, void *data) {
  OrtMemoryInfo *memory = NULL;
  OrtValue *value = NULL;
  OK(real->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory) ||
     real->CreateTensorWithDataAsOrtValue(memory, data, port->size, port->shape, port->rank,
                                          port->type, &value));
  real->ReleaseMemoryInfo(memory);
  return value;
}

static void run_on_host(void *data) {
  Run *run = data;
  OrtValue *inputs[MAX_PORTS];
  const char *names[MAX_PORTS];
  for (size_t i = 0; i < run->n_inputs; i++) {
    inputs[i] = make_value(&run->inputs[i], run->inputs[i].pinned);
    names[i] = run->inputs[i].name;
  }
  for (size_t i = 0; i < run->n_outputs; i++) {
    Port *port = &run->outputs[i];
    OrtValue *output = NULL;
    OK(real->Run(run->session, NULL, names, (const OrtValue *const *)inputs, run->n_inputs,
                 &port->name, 1, &output));
    const size_t room = port->size;
    const void *values = describe(output, port);
    if (port->pinned)
      memcpy(port->pinned, values, MIN(room, port->size));
    real->ReleaseValue(output);
  }
  for (size_t i = 0; i < run->n_inputs; i++)
    real->ReleaseValue(inputs[i]);
}

static OrtStatus *create_value(const OrtMemoryInfo *memory, void *data, size_t size,
                               const int64_t *shape, size_t rank, ONNXTensorElementDataType type,
                               OrtValue **out) {
  OrtStatus *status =
      real->CreateTensorWithDataAsOrtValue(memory, data, size, shape, rank, type, out);
  if (!status)
    stand_in_set(*out, stand_in_get(memory));
  return status;
}

static void release_value(OrtValue *value) {
  if (value)
    g_dataset_destroy(value);
  real->ReleaseValue(value);
}

static OrtStatus *create_binding(OrtSession *session, OrtIoBinding **out) {
  if (!stand_in_get(session))
    return real->CreateIoBinding(session, out);
  Run *run = g_atomic_rc_box_new0(Run);
  run->session = session;
  run->placement = *stand_in_get(session);
  OK(cuDevicePrimaryCtxRetain(&run->context, run->placement.device));
  stand_in_set(run, &run->placement);
  *out = (OrtIoBinding *)run;
  return NULL;
}

static void release_binding(OrtIoBinding *binding) {
  if (!binding || !is_ours(binding)) {
    real->ReleaseIoBinding(binding);
    return;
  }
  stand_in_set(binding, NULL);
  run_unref(binding);
}

static void require_on_device(const Run *run, gconstpointer handle) {
  g_assert_nonnull(stand_in_get(handle));
  g_assert_cmpint(stand_in_get(handle)->device, ==, run->placement.device);
}

static OrtStatus *bind_input(OrtIoBinding *binding, const char *name, const OrtValue *value) {
  if (!is_ours(binding))
    return real->BindInput(binding, name, value);
  Run *run = (Run *)binding;
  require_on_device(run, value);
  g_assert_cmpuint(run->n_inputs, <, MAX_PORTS);
  Port *port = &run->inputs[run->n_inputs++];
  port->name = g_intern_string(name);
  port->device = describe((OrtValue *)value, port);
  g_assert_cmpuint((uintptr_t)port->device % 256, ==, 0);
  return NULL;
}

static OrtStatus *bind_output(OrtIoBinding *binding, const char *name,
                              const OrtMemoryInfo *memory) {
  if (!is_ours(binding))
    return real->BindOutputToDevice(binding, name, memory);
  Run *run = (Run *)binding;
  require_on_device(run, memory);
  g_assert_cmpuint(run->n_outputs, <, MAX_PORTS);
  run->outputs[run->n_outputs++].name = g_intern_string(name);
  return NULL;
}

static OrtStatus *run_binding(OrtSession *session, const OrtRunOptions *options,
                              const OrtIoBinding *binding) {
  if (!is_ours(binding))
    return real->RunWithBinding(session, options, binding);
  Run *run = (Run *)binding;
  CUstream stream = run->placement.stream;
  g_assert_false(run->has_run);
  run->has_run = TRUE;
  stand_in_log("run %" G_GINT64_FORMAT, run->inputs[0].shape[0]);

  OK(cuCtxPushCurrent(run->context));
  for (Port *port = run->inputs; port < run->inputs + run->n_inputs; port++) {
    OK(cuMemAllocHost(&port->pinned, port->size));
    memset(port->pinned, 0, port->size);
  }
  run_on_host(run);
  for (Port *port = run->outputs; port < run->outputs + run->n_outputs; port++)
    OK(cuMemAllocHost(&port->pinned, port->size) ||
       cuMemAlloc((CUdeviceptr *)&port->device, port->size));

  for (const Port *port = run->inputs; port < run->inputs + run->n_inputs; port++)
    OK(cuMemcpyDtoHAsync(port->pinned, (CUdeviceptr)port->device, port->size, stream));
  OK(cuLaunchHostFunc(stream, run_on_host, run));
  for (const Port *port = run->outputs; port < run->outputs + run->n_outputs; port++)
    OK(cuMemcpyHtoDAsync((CUdeviceptr)port->device, port->pinned, port->size, stream));
  OK(cuCtxPopCurrent(NULL));
  return NULL;
}

static OrtStatus *get_outputs(const OrtIoBinding *binding, OrtAllocator *allocator,
                              OrtValue ***values, size_t *count) {
  if (!is_ours(binding))
    return real->GetBoundOutputValues(binding, allocator, values, count);
  Run *run = (Run *)binding;
  g_assert_true(run->has_run);
  *count = run->n_outputs;
  *values = (OrtValue **)allocator->Alloc(allocator, *count * sizeof(OrtValue *));
  for (size_t i = 0; i < *count; i++) {
    (*values)[i] = make_value(&run->outputs[i], run->outputs[i].device);
    g_dataset_set_data_full((*values)[i], "run", g_atomic_rc_box_acquire(run), run_unref);
  }
  return NULL;
}

void stand_in_override_binding(OrtApi *api) {
  api->CreateTensorWithDataAsOrtValue = create_value;
  api->ReleaseValue = release_value;
  api->CreateIoBinding = create_binding;
  api->ReleaseIoBinding = release_binding;
  api->BindInput = bind_input;
  api->BindOutputToDevice = bind_output;
  api->RunWithBinding = run_binding;
  api->GetBoundOutputValues = get_outputs;
}
