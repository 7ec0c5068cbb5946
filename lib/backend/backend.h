/* What runs a model. */
#pragma once

#include "settings/settings.h"

#include <weft/tensor.h>

/* An input or an output. An axis that the model leaves free is -1. */
typedef struct {
  char *name;
  WeftTensorInfo info;
  float scale; /* if it is not 0, an integer stands for (integer - zero) * scale */
  gint32 zero;
} WeftPort;

/* An empty array of them. */
GArray *weft_ports_new(void);

/* Whether it has the word in its name, in any letter case. */
gboolean weft_port_is_named(const WeftPort *port, const char *word);

/* "'boxes' float32 [1,300,4], 'scores' float32 [1,300]". */
char *weft_ports_to_string(const WeftPort *ports, guint count);

static inline gboolean weft_dtype_can_be_quantised(WeftDType dtype) {
  return dtype >= WEFT_DTYPE_UINT8 && dtype <= WEFT_DTYPE_INT16;
}

typedef struct WeftBackend WeftBackend;
typedef struct WeftRequest WeftRequest;

struct WeftBackend {
  GArray *inputs, *outputs; /* WeftPort */
  WeftStream *stream;       /* its device is where tensors must live */
  const char *version;      /* of the runtime, for people */
  int most_slots;           /* that a free batch axis takes; 0 for any number */
  int most_requests;        /* that are under way at once; 0 without `submit` */

  /* Queues the model on `stream`, and adds a new tensor to `outputs` for each output. There is a
   * contiguous tensor for each input, which may be dropped as soon as this returns. */
  gboolean (*run)(WeftBackend *, WeftTensor *const *inputs, GPtrArray *outputs, GError **);

  /* In place of `run`, for a model that is elsewhere: starts a request and returns. It keeps the
   * inputs, which must not be written again. */
  WeftRequest *(*submit)(WeftBackend *, WeftTensor *const *inputs, GError **);

  /* A new copy of what the model says of itself under that key, or NULL. */
  char *(*read_metadata)(WeftBackend *, const char *key);

  /* While it is set, runs fail early, the current one too. Thread safe. */
  void (*set_cancelled)(WeftBackend *, gboolean cancelled);

  void (*free)(WeftBackend *);
};

/* `provider` is not WEFT_PROVIDER_AUTO, and runs on `device`. Fails with WEFT_ERROR_UNAVAILABLE if
 * the runtime or the provider is missing. */
WeftBackend *weft_onnx_backend_new(const char *path, WeftProvider provider, WeftDevice *device,
                                   GError **error);

/* Whether `model` is a URL, of any scheme, and so no file. */
gboolean weft_is_server_url(const char *model);

/* Such a URL with *** for all that may be a secret. */
char *weft_server_url_show(const char *url);

typedef void WeftWarnFunc(const char *text, gpointer user_data);

/* Asks the server what the model takes and gives. It calls `warn` from any thread. */
WeftBackend *weft_remote_backend_new(const char *url, const WeftSettings *settings,
                                     WeftWarnFunc *warn, gpointer user_data, GError **error);

/* Once, from any thread: adds the outputs as `run` does. */
gboolean weft_request_wait(WeftRequest *request, GPtrArray *outputs, GError **error);

/* Cancels it, if it is still under way. */
void weft_request_free(WeftRequest *request);
