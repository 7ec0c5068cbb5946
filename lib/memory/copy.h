#pragma once

#include "memory/memory.h"

#define WEFT_MAX_READ 5

/* Something for a GPU to do, with the memory that it uses. */
typedef struct {
  WeftDevice *device;
  WeftMemory *written, *read[WEFT_MAX_READ]; /* the last may be NULL */

  /* set by weft_work_begin() */
  WeftStream *stream;
  gboolean blocks;
} WeftWork;

/* Orders it after earlier work: on `stream` if that is of the device, else on one of the device's.
 */
gboolean weft_work_begin(WeftWork *work, WeftStream *stream, GError **error);

/* Records it, even unless `queued`, and waits if the stream was not the caller's. */
gboolean weft_work_end(WeftWork *work, gboolean queued, GError **error);

typedef struct {
  WeftMemory *memory;
  gsize offset, pitch;
} WeftPlace;

/* `rows` rows of `width` bytes, which do not overlap; within one GPU, one row. The caller has
 * checked the bounds, and that no pitch is below the width or above 2^31 - 1. */
gboolean weft_memory_copy(WeftPlace to, WeftPlace from, gsize width, gsize rows, WeftStream *stream,
                          GError **error);

void weft_copy_on_host(const WeftCopy *copy);
