/* The driver is loaded at run time only so that this example starts without one too. An application
 * that needs a GPU would include cuda.h and link with -lcuda, or use the runtime API. */
#include "brightness.h"

#include "kernel.h"

#include <dlfcn.h>

/* kernel.cu, compiled; absent from a build without nvcc, in which there is no GPU either. */
extern const unsigned char brightness_fatbin[] __attribute__((weak));

struct Brightness {
  WeftDevice *device;
  WeftStream *stream;
  WeftPool *sums;

  void *module, *kernel; /* NULL on the processor */
  int (*push_context)(void *);
  int (*pop_context)(void **);
  int (*unload)(void *);
  int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                void *, void **, void **);
};

static gboolean check(int result, GError **error) {
  if (result != 0)
    g_set_error(error, WEFT_ERROR, WEFT_ERROR_DEVICE, "the kernel failed with CUDA's error %d",
                result);
  return result == 0;
}

static gboolean load_kernel(Brightness *self, GError **error) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *popped;
  int (*load)(void **, const void *) = dlsym(driver, "cuModuleLoadData");
  int (*find)(void **, void *, const char *) = dlsym(driver, "cuModuleGetFunction");
  self->push_context = dlsym(driver, "cuCtxPushCurrent_v2");
  self->pop_context = dlsym(driver, "cuCtxPopCurrent_v2");
  self->unload = dlsym(driver, "cuModuleUnload");
  self->launch = dlsym(driver, "cuLaunchKernel");

  /* Weft works in the primary context, as the runtime API does. */
  if (!check(self->push_context(weft_device_get_context(self->device)), error))
    return FALSE;
  const gboolean ok = check(load(&self->module, brightness_fatbin), error) &&
                      check(find(&self->kernel, self->module, "sum_slots"), error);
  self->pop_context(&popped);
  return ok;
}

Brightness *brightness_new(WeftDevice *device, GError **error) {
  Brightness *self = g_new0(Brightness, 1);
  self->device = device;
  /* For a CUstream of your own, use weft_stream_new_wrapped(). */
  self->stream = weft_stream_new(device, error);
  self->sums = weft_pool_new(device, WEFT_MEMORY_DEVICE,
                             sizeof(float) * WEFT_MAX_SLOTS * BRIGHTNESS_LANES, 0);
  const gboolean is_gpu = weft_device_get_kind(device) == WEFT_DEVICE_CUDA;
  if (self->stream && (!is_gpu || load_kernel(self, error)))
    return self;
  brightness_free(self);
  return NULL;
}

void brightness_free(Brightness *self) {
  void *popped;
  if (self->module && self->push_context(weft_device_get_context(self->device)) == 0) {
    self->unload(self->module);
    self->pop_context(&popped);
  }
  weft_pool_unref(self->sums);
  weft_stream_unref(self->stream);
  g_free(self);
}

static gboolean run(const Brightness *self, BrightnessJob job, guint n_slots, GError **error) {
  if (!self->kernel) {
    memset(job.sums, 0, sizeof(float) * n_slots * BRIGHTNESS_LANES);
    for (gsize i = 0; i < (gsize)n_slots * job.length; i++)
      job.sums[i / job.length * BRIGHTNESS_LANES + i % BRIGHTNESS_LANES] += job.values[i];
    return TRUE;
  }
  void *parameters[] = {&job}, *popped;
  if (!check(self->push_context(weft_device_get_context(self->device)), error))
    return FALSE;
  const int result = self->launch(self->kernel, n_slots, 1, 1, BRIGHTNESS_LANES, 1, 1, 0,
                                  weft_stream_get_handle(self->stream), parameters, NULL);
  self->pop_context(&popped);
  return check(result, error);
}

/* The host does not wait here: the stream waits for the batch, and the pool for the stream. */
static gboolean queue_sums(const Brightness *self, const WeftTensor *slots, WeftMemory *sums,
                           GError **error) {
  const gint64 n_slots = weft_tensor_get_info(slots)->shape[0];
  const BrightnessJob job = {weft_tensor_get_const_data(slots), weft_memory_get_data(sums),
                             (int)(weft_tensor_get_n_elements(slots) / n_slots)};
  WeftMemory *input = weft_tensor_get_memory(slots);
  if (!weft_memory_begin_access(input, WEFT_ACCESS_READ, self->stream, error) ||
      !weft_memory_begin_access(sums, WEFT_ACCESS_WRITE, self->stream, error) ||
      !run(self, job, n_slots, error))
    return FALSE;
  g_autoptr(WeftEvent) done = weft_stream_record(self->stream, error);
  weft_memory_end_access(input, WEFT_ACCESS_READ, done);
  weft_memory_end_access(sums, WEFT_ACCESS_WRITE, done);
  return done != NULL;
}

gboolean brightness_measure(Brightness *self, const WeftBatch *batch, float *means,
                            GError **error) {
  const guint n_slots = weft_batch_get_n_slots(batch);
  const WeftTensorInfo info = {.struct_size = sizeof info,
                               .dtype = WEFT_DTYPE_FLOAT32,
                               .rank = 2,
                               .shape = {n_slots, BRIGHTNESS_LANES}};
  g_autoptr(WeftTensor) slots = weft_batch_new_slots(batch, weft_batch_get_tensor(batch), error);
  g_autoptr(WeftMemory) memory = slots ? weft_pool_acquire(self->sums, error) : NULL;
  g_autoptr(WeftTensor) sums = memory ? weft_tensor_new_on(memory, 0, &info, error) : NULL;
  const float *parts = sums && queue_sums(self, slots, memory, error)
                           ? weft_tensor_map(sums, WEFT_ACCESS_READ, error)
                           : NULL;
  if (!parts)
    return FALSE;

  for (gsize slot = 0; slot < n_slots; slot++) {
    double sum = 0;
    for (gsize lane = 0; lane < BRIGHTNESS_LANES; lane++)
      sum += parts[slot * BRIGHTNESS_LANES + lane];
    means[slot] = (float)(sum * n_slots / (double)weft_tensor_get_n_elements(slots));
  }
  return weft_tensor_unmap(sums, WEFT_ACCESS_READ, error);
}
