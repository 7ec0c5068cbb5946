#include "demux/layout.h"

static gboolean has_usual_planes(const GstVideoMeta *meta, const GstVideoInfo *info) {
  for (guint i = 0; i < meta->n_planes; i++)
    if (meta->offset[i] != info->offset[i] || meta->stride[i] != info->stride[i])
      return FALSE;
  return TRUE;
}

static void move_to_corner(GstVideoFrame *frame, const GstVideoCropMeta *crop) {
  const GstVideoFormatInfo *format = frame->info.finfo;
  /* A copy can start only where a chroma sample does. */
  const guint x = crop->x >> format->w_sub[1] << format->w_sub[1];
  for (guint plane = 0; plane < format->n_planes; plane++) {
    int components[GST_VIDEO_MAX_COMPONENTS];
    gst_video_format_info_component(format, plane, components);
    const int c = components[0];
    frame->data[plane] = (guint8 *)frame->data[plane] +
                         (gssize)(crop->y >> format->h_sub[c]) * frame->info.stride[plane] +
                         (gssize)(x >> format->w_sub[c]) * format->pixel_stride[c];
  }
}

static gboolean drop_layout(GstBuffer *buffer G_GNUC_UNUSED, GstMeta **meta, gpointer cropped) {
  if ((*meta)->info->api == GST_VIDEO_META_API_TYPE ||
      (cropped && (*meta)->info->api == GST_VIDEO_CROP_META_API_TYPE))
    *meta = NULL;
  return TRUE;
}

GstBuffer *gst_weft_buffer_fit_layout(GstBuffer *buffer, const GstCaps *caps,
                                      gboolean takes_video_meta, gboolean takes_crop_meta) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  GstVideoInfo info;
  if (!meta || (takes_video_meta && (!crop || takes_crop_meta)) ||
      !gst_caps_features_contains(gst_caps_get_features(caps, 0),
                                  GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) ||
      !gst_video_info_from_caps(&info, caps))
    return buffer;
  const gboolean crops =
      crop && ((int)meta->width != info.width || (int)meta->height != info.height) &&
      crop->x + info.width <= meta->width && crop->y + info.height <= meta->height;
  GstVideoFrame from, to;
  if ((!crops && (takes_video_meta || has_usual_planes(meta, &info))) ||
      !gst_video_frame_map(&from, &info, buffer, GST_MAP_READ))
    return buffer;

  GstBuffer *copy = gst_buffer_new_allocate(NULL, info.size, NULL);
  gst_buffer_memset(copy, 0, 0, info.size);
  if (crops)
    move_to_corner(&from, crop);
  from.info.width = info.width;
  from.info.height = info.height;
  if (gst_video_frame_map(&to, &info, copy, GST_MAP_WRITE)) {
    gst_video_frame_copy(&to, &from);
    gst_video_frame_unmap(&to);
  }
  gst_video_frame_unmap(&from);
  gst_buffer_copy_into(copy, buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  gst_buffer_foreach_meta(copy, drop_layout, GINT_TO_POINTER(crops));
  gst_buffer_unref(buffer);
  return copy;
}
