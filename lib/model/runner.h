/* Runs a back end on the valid slots of any batch: in slices if its batch axis is fixed, and from
 * wherever the tensor lives. */
#pragma once

#include "model/inputs.h"

#include <weft/batch.h>

typedef struct WeftRunner WeftRunner;

/* Borrows both. */
WeftRunner *weft_runner_new(WeftBackend *backend, WeftInputs *inputs);
void weft_runner_free(WeftRunner *runner);

/* Queues the work, and adds the outputs to `batch`: in host memory if they are small, else where
 * the model ran. */
gboolean weft_runner_run(WeftRunner *runner, WeftBatch *batch, GError **error);

/* The shape that such an output has in a batch: one that lacks the batch axis is given it. */
WeftTensorInfo weft_runner_describe_output(const WeftRunner *runner, guint index);
