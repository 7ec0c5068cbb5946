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

struct WeftBackend {
  GArray *inputs, *outputs; /* WeftPort */
  WeftStream *stream;       /* its device is where tensors must live */
  const char *version;      /* of the runtime, for people */

  /* Queues the model on `stream`, and adds a new tensor to `outputs` for each output. There is a
   * contiguous tensor for each input, which may be dropped as soon as this returns. */
  gboolean (*run)(WeftBackend *, WeftTensor *const *inputs, GPtrArray *outputs, GError **);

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
