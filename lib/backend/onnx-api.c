#include "backend/onnx-api.h"

#include <dlfcn.h>

#define VARIABLE "WEFT_ONNXRUNTIME"

typedef struct {
  void *const *(*GetApi)(uint32_t version);
  const char *(*GetVersionString)(void);
} ApiBase;

WeftOrt weft_ort;

gboolean weft_ort_check(WeftOrtHandle status, GError **error) {
  if (!status)
    return TRUE;
  g_autofree char *message = g_utf8_make_valid(weft_ort.GetErrorMessage(status), -1);
  weft_ort.ReleaseStatus(status);
  return weft_fail(error, MODEL, "%s", g_strchomp(message));
}

/* Where the message below has pip put it. The name of the file holds its version. */
static void *open_users_copy(void) {
  g_autofree char *path = g_build_filename(g_get_user_data_dir(), "weft/onnxruntime/capi", NULL);
  g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    g_autofree char *file = g_build_filename(path, name, NULL);
    if (g_str_has_prefix(name, "libonnxruntime.so"))
      return dlopen(file, RTLD_NOW | RTLD_LOCAL);
  }
  return NULL;
}

static void *open_library(const char *named, GError **error) {
  void *library = dlopen(named ? named : "libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library)
    return library;

  g_autofree char *cause = g_utf8_make_valid(dlerror(), -1);
  if (!named && ((library = dlopen("libonnxruntime.so", RTLD_NOW | RTLD_LOCAL)) ||
                 (library = open_users_copy())))
    return library;
  if (named)
    weft_set_error(error, UNAVAILABLE,
                   "cannot load ONNX Runtime (%s); correct " VARIABLE
                   ", which must name libonnxruntime.so",
                   cause);
  else
    weft_set_error(error, UNAVAILABLE,
                   "cannot load ONNX Runtime (%s); name its libonnxruntime.so in " VARIABLE
                   ", or install it with: pip install --no-deps --target %s/weft onnxruntime",
                   cause, g_get_user_data_dir());
  return NULL;
}

static gboolean load(GError **error) {
  const char *named = g_getenv(VARIABLE);
  void *library = open_library(named && *named ? named : NULL, error);
  if (!library)
    return FALSE;

  const ApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
  if (!get_base)
    return weft_fail(error, UNAVAILABLE,
                     "the library is not ONNX Runtime: it has no "
                     "OrtGetApiBase; correct " VARIABLE);
  const char *version = get_base()->GetVersionString();
  void *const *table = get_base()->GetApi(WEFT_ORT_API_VERSION);
  if (!table)
    return weft_fail(error, UNAVAILABLE, "ONNX Runtime %s is too old; install 1.%d or later",
                     version, WEFT_ORT_API_VERSION);

#define FIND(place, result, name, ...) weft_ort.name = table[place];
  WEFT_ORT_FUNCTIONS(FIND)
#undef FIND

  /* Its errors come back as statuses, and its warnings are about the model's export. */
  if (!WEFT_ORT_CALL(error, CreateEnv, WEFT_ORT_LOG_FATAL, "weft", &weft_ort.environment) ||
      !WEFT_ORT_CALL(error, DisableTelemetryEvents, weft_ort.environment) ||
      !WEFT_ORT_CALL(error, GetAllocatorWithDefaultOptions, &weft_ort.allocator))
    return FALSE;
  weft_ort.version = g_strconcat("ONNX Runtime ", version, NULL);
  return TRUE;
}

gboolean weft_ort_load(GError **error) {
  static GMutex lock;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  return weft_ort.version || load(error);
}
