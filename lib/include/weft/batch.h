/* A batch: a tensor, the frames in its slots, a model's outputs, and what was found in the frames.
 *
 * Any number of threads may read one. Only its sole owner may add to it or to its frames: take a
 * copy of a batch that you were handed. What a _get function returns lives as long as the batch, or
 * until something is added. */
#pragma once

#include <weft/frame.h>
#include <weft/ragged.h>

G_BEGIN_DECLS

typedef struct WeftBatch WeftBatch;

/* The edges of a tile that run through its frame. */
typedef enum {
  WEFT_SEAM_LEFT = 1 << 0,
  WEFT_SEAM_TOP = 1 << 1,
  WEFT_SEAM_RIGHT = 1 << 2,
  WEFT_SEAM_BOTTOM = 1 << 3,
} WeftSeams;

/* What one row of the tensor shows. */
typedef struct {
  gsize struct_size;
  WeftMapping mapping;
  WeftBox region;      /* of the frame, that was fitted into it */
  int object;          /* of which it is a crop, or WEFT_NO_OBJECT */
  guint seams;         /* WeftSeams; 0 unless it is a tile */
  guint64 first_frame; /* the number of its frame; or, in a clip, of the first */
} WeftSlot;

/* Reading */

/* Adds a reference, or drops one. Thread safe. */
WEFT_API WeftBatch *weft_batch_ref(WeftBatch *batch);
WEFT_API void weft_batch_unref(WeftBatch *batch);

/* Its first axis is the capacity; the slots from weft_batch_get_n_slots() on hold zeros.
 * Borrowed. Thread safe. */
WEFT_API WeftTensor *weft_batch_get_tensor(const WeftBatch *batch);

/* A clip's frame is its last. The last slots may be of a frame that a later batch completes.
 * Borrowed. Thread safe. */
WEFT_API guint weft_batch_get_n_slots(const WeftBatch *batch);
WEFT_API const WeftSlot *weft_batch_get_slot(const WeftBatch *batch, guint slot);
WEFT_API WeftFrame *weft_batch_get_slot_frame(const WeftBatch *batch, guint slot);
WEFT_API const WeftMapping *weft_batch_get_slot_mapping(const WeftBatch *batch, guint slot);

/* A view of the valid slots of `tensor`, which is the batch's own or an output. It is ragged,
 * with a sequence of slots for each frame, and one more for a frame that is not complete. New
 * reference. Thread safe. */
WEFT_API WeftTensor *weft_batch_new_slots(const WeftBatch *batch, const WeftTensor *tensor,
                                          GError **error);

/* The frames that this batch completes, in order within each source. Borrowed. Thread safe. */
WEFT_API guint weft_batch_get_n_frames(const WeftBatch *batch);
WEFT_API WeftFrame *weft_batch_get_frame(const WeftBatch *batch, guint index);

/* Borrowed. Thread safe. */
WEFT_API guint weft_batch_get_n_outputs(const WeftBatch *batch);
WEFT_API const char *weft_batch_get_output_name(const WeftBatch *batch, guint index);

/* Its first axis is the valid slots. NULL if there is none of that name. Borrowed. Thread safe. */
WEFT_API WeftTensor *weft_batch_get_output(const WeftBatch *batch, const char *name);

/* Building */

/* An empty batch. Keeps a reference to `tensor`. New reference. Thread safe. */
WEFT_API WeftBatch *weft_batch_new(WeftTensor *tensor);

/* One that can be added to without changing `batch`. Tensors and origins are shared. New
 * reference. Thread safe. */
WEFT_API WeftBatch *weft_batch_new_copy(const WeftBatch *batch);

/* The batch owns the result. Not thread safe. */
WEFT_API WeftFrame *weft_batch_add_frame(WeftBatch *batch, guint source, guint64 number,
                                         guint64 pts, int width, int height);

/* Takes a frame that is in no batch. If it is not `complete` it must be the last. Not thread safe.
 */
WEFT_API void weft_batch_take_frame(WeftBatch *batch, WeftFrame *frame, gboolean complete);

/* The next slot shows all of `frame`, or a part. That is of this batch and not before the last
 * slot's. Not thread safe. */
WEFT_API void weft_batch_add_slot(WeftBatch *batch, WeftFrame *frame, const WeftMapping *mapping);
WEFT_API void weft_batch_add_part(WeftBatch *batch, WeftFrame *frame, const WeftSlot *slot);

/* Keeps a reference to `tensor`. Replaces an output of the same name. Not thread safe. */
WEFT_API void weft_batch_add_output(WeftBatch *batch, const char *name, WeftTensor *tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeftBatch, weft_batch_unref)

G_END_DECLS
