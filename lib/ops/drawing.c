#include "convert/plan.h"
#include "core/geometry.h"
#include "memory/copy.h"

#include <weft/drawing.h>

/* The host fills one while the GPU copies from the others. */
#define STAGING_BLOCKS 4
#define FARTHEST (4.0 * WEFT_MAX_SIDE)

struct WeftDrawing {
  GArray *stamps; /* their samples are RGB until they are applied */
  GByteArray *stencils;

  /* [ stamps | stencils ] */
  WeftMemory *host_staging[STAGING_BLOCKS], *device_staging;
  guint next_staging;
};

WeftDrawing *weft_drawing_new(void) {
  WeftDrawing *drawing = g_new0(WeftDrawing, 1);
  drawing->stamps = g_array_new(FALSE, FALSE, sizeof(WeftStamp));
  drawing->stencils = g_byte_array_new();
  return drawing;
}

static void drop_staging(WeftDrawing *drawing) {
  for (guint i = 0; i < STAGING_BLOCKS; i++)
    g_clear_pointer(&drawing->host_staging[i], weft_memory_unref);
  g_clear_pointer(&drawing->device_staging, weft_memory_unref);
}

void weft_drawing_free(WeftDrawing *drawing) {
  if (!drawing)
    return;
  drop_staging(drawing);
  g_array_unref(drawing->stamps);
  g_byte_array_unref(drawing->stencils);
  g_free(drawing);
}

/* NULL if nothing of it could be seen. */
static WeftStamp *add(WeftDrawing *drawing, WeftBox given, guint32 color) {
  const WeftBox box =
      weft_box_intersect(given, (WeftBox){-FARTHEST, -FARTHEST, 2 * FARTHEST, 2 * FARTHEST});
  if (!isfinite(given.x + given.y + given.width + given.height) || weft_box_area(box) == 0)
    return NULL;
  const WeftStamp stamp = {
      .centre_x = (float)(box.x + box.width / 2),
      .centre_y = (float)(box.y + box.height / 2),
      .half_width = (float)(box.width / 2),
      .half_height = (float)(box.height / 2),
      .samples = {(guint8)(color >> 24), (guint8)(color >> 16), (guint8)(color >> 8)},
      .opacity = (float)(guint8)color / 255,
      .stencil = -1,
  };
  g_array_append_val(drawing->stamps, stamp);
  return &g_array_index(drawing->stamps, WeftStamp, drawing->stamps->len - 1);
}

void weft_drawing_add_box(WeftDrawing *drawing, WeftBox box, double radius, double thickness,
                          guint32 color) {
  WeftStamp *stamp = add(drawing, box, color);
  if (!stamp)
    return;
  stamp->radius = fminf(fmaxf((float)radius, 0), fminf(stamp->half_width, stamp->half_height));
  stamp->thickness = (float)fmin(fmax(thickness, 0), FARTHEST);
}

void weft_drawing_add_stencil(WeftDrawing *drawing, WeftBox box, const guint8 *coverage, int width,
                              int height, const WeftMapping *mapping, guint32 color) {
  g_return_if_fail(width > 0 && width <= WEFT_MAX_SIDE && height > 0 && height <= WEFT_MAX_SIDE);
  const double magnification = sqrt(fabs(mapping->xx * mapping->yy - mapping->xy * mapping->yx));
  WeftStamp *stamp = isnormal(magnification) ? add(drawing, box, color) : NULL;
  if (!stamp)
    return;
  const WeftMapping back = weft_mapping_invert(mapping);
  const float rows[2][3] = {{(float)back.xx, (float)back.xy, (float)back.x0},
                            {(float)back.yx, (float)back.yy, (float)back.y0}};
  memcpy(stamp->to_stencil, rows, sizeof rows);
  stamp->stencil = drawing->stencils->len;
  stamp->stencil_width = width;
  stamp->stencil_height = height;
  stamp->sharpness = fmaxf((float)magnification, 1);
  g_byte_array_append(drawing->stencils, coverage, width * height);
}

/* Planning */

static void encode_colour(WeftStamp *stamp, const WeftImage *image, const WeftColourMap *from_rgb) {
  const float *given = stamp->samples;
  const double grey = 0.299 * given[0] + 0.587 * given[1] + 0.114 * given[2];
  const WeftFormatInfo *format = image->format;
  double rgb[3];
  for (int c = 0; c < 3; c++)
    rgb[c] = format->model == WEFT_MODEL_GREY ? grey : given[c];
  for (int c = 0; c < 3; c++) {
    const double *row = from_rgb->m[c];
    const double sample = row[0] * rgb[0] + row[1] * rgb[1] + row[2] * rgb[2] + row[3];
    stamp->samples[c] = (float)CLAMP(sample / (1 << format->shift), 0, (1 << format->bits) - 1);
  }
}

static void span_cells(float centre, float half, int pixels, int cell, int *first, int *end) {
  *first = (int)CLAMP(floorf(centre - half), 0, pixels) / cell;
  *end = weft_subsampled((int)CLAMP(ceilf(centre + half), 0, pixels), cell);
}

static WeftStampsJob plan(WeftDrawing *drawing, const WeftImage *image) {
  const WeftFormatInfo *format = image->format;
  const WeftColourMap from_rgb = weft_colour_from_rgb(image);
  WeftStampsJob job = {
      .n_components = format->model == WEFT_MODEL_GREY ? 1 : 3,
      .sample_bytes = weft_format_get_sample_bytes(format),
      .shift = format->shift,
      .width = image->info.width,
      .height = image->info.height,
      .cell_width = format->subsampling_x,
      .cell_height = format->subsampling_y,
      .stamps = (WeftStamp *)drawing->stamps->data,
      .n_stamps = (int)drawing->stamps->len,
      .cells = {G_MAXINT, G_MAXINT, 0, 0},
      .stencils = drawing->stencils->data,
  };
  for (int c = 0; c < 3; c++) {
    const WeftPlane *plane = &image->planes[format->component[c].plane];
    job.component[c].data = plane->memory->data + plane->offset + format->component[c].offset;
    job.component[c].pitch = (gint64)plane->pitch;
    job.component[c].step = format->component[c].step;
  }

  for (int i = 0; i < job.n_stamps; i++) {
    WeftStamp *stamp = &g_array_index(drawing->stamps, WeftStamp, i);
    WeftCells *cells = &stamp->cells;
    encode_colour(stamp, image, &from_rgb);
    span_cells(stamp->centre_x, stamp->half_width, job.width, job.cell_width, &cells->left,
               &cells->right);
    span_cells(stamp->centre_y, stamp->half_height, job.height, job.cell_height, &cells->top,
               &cells->bottom);
    job.cells =
        (WeftCells){MIN(job.cells.left, cells->left), MIN(job.cells.top, cells->top),
                    MAX(job.cells.right, cells->right), MAX(job.cells.bottom, cells->bottom)};
  }
  return job;
}

/* Running */

static gboolean upload(WeftDrawing *drawing, WeftStampsJob *job, WeftDevice *device,
                       WeftStream *stream, GError **error) {
  if (drawing->device_staging && drawing->device_staging->device != device)
    drop_staging(drawing);
  const gsize of_stamps = sizeof(WeftStamp) * job->n_stamps,
              size = of_stamps + drawing->stencils->len;
  const gsize room = (gsize)1 << g_bit_storage(size);
  WeftMemory **host = &drawing->host_staging[drawing->next_staging++ % STAGING_BLOCKS];
  if (!weft_memory_grow(&drawing->device_staging, room, WEFT_PLACEMENT(device, WEFT_MEMORY_DEVICE),
                        error) ||
      !weft_memory_grow(host, room, WEFT_PLACEMENT(device, WEFT_MEMORY_PINNED), error) ||
      !weft_memory_begin_access(*host, WEFT_ACCESS_WRITE, NULL, error))
    return FALSE;

  memcpy((*host)->data, job->stamps, of_stamps);
  if (size > of_stamps)
    memcpy((*host)->data + of_stamps, job->stencils, size - of_stamps);
  job->stamps = (WeftStamp *)drawing->device_staging->data;
  job->stencils = drawing->device_staging->data + of_stamps;
  return weft_memory_copy((WeftPlace){.memory = drawing->device_staging},
                          (WeftPlace){.memory = *host}, size, 1, stream, error);
}

static gboolean draw_on_gpu(WeftDrawing *drawing, WeftStampsJob *job, const WeftImage *image,
                            WeftStream *given, GError **error) {
  WeftDevice *device = image->planes[0].memory->device;
  WeftStream *stream =
      given && given->device == device ? given : weft_device_get_blocking_stream(device, error);
  if (!stream || !upload(drawing, job, device, stream, error))
    return FALSE;
  for (guint i = 0; i < image->format->n_planes; i++)
    if (!weft_memory_begin_access(image->planes[i].memory, WEFT_ACCESS_WRITE, stream, error))
      return FALSE;

  const gboolean queued = device->gpu->stamps(device, stream->handle, job, error);
  g_autoptr(WeftEvent) done = weft_stream_record(stream, WEFT_ERROR_IF(queued, error));
  weft_memory_end_access(drawing->device_staging, WEFT_ACCESS_READ, done);
  for (guint i = 0; i < image->format->n_planes; i++)
    weft_memory_end_access(image->planes[i].memory, WEFT_ACCESS_WRITE, done);
  return queued && done && (stream == given || weft_event_synchronize(done, error));
}

static gboolean draw(WeftDrawing *drawing, const WeftImage *image, WeftStream *stream,
                     GError **error) {
  WeftStampsJob job = plan(drawing, image);
  const WeftDevice *home = weft_memory_get_home(image->planes[0].memory);
  for (guint i = 1; i < image->format->n_planes; i++)
    if (weft_memory_get_home(image->planes[i].memory) != home)
      return weft_fail(error, INVALID, "the image's planes live on different devices; clone it");
  if (job.cells.right <= job.cells.left || job.cells.bottom <= job.cells.top)
    return TRUE;
  if (home->gpu)
    return draw_on_gpu(drawing, &job, image, stream, error);

  for (guint i = 0; i < image->format->n_planes; i++)
    if (!weft_memory_begin_access(image->planes[i].memory, WEFT_ACCESS_WRITE, NULL, error))
      return FALSE;
  weft_stamps_on_cpu(&job);
  return TRUE;
}

gboolean weft_drawing_apply(WeftDrawing *drawing, WeftImage *image, WeftStream *stream,
                            GError **error) {
  const gboolean ok = draw(drawing, image, stream, error);
  g_array_set_size(drawing->stamps, 0);
  g_byte_array_set_size(drawing->stencils, 0);
  return ok;
}
