#pragma once

#include <gst/video/video.h>

/* Takes `buffer`, and gives it back; or a copy laid out as its caps alone say, if that needs a meta
 * which the next element would ignore. weftbatch lets decoders use both. */
GstBuffer *gst_weft_buffer_fit_layout(GstBuffer *buffer, const GstCaps *caps,
                                      gboolean takes_video_meta, gboolean takes_crop_meta);
