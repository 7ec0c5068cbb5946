/* A frame's results, as the metadata that other elements read. */
#pragma once

#include <gst/weft/weft.h>

/* `buffer` is writable. `time` is its running time, or GST_CLOCK_TIME_NONE. */
void gst_weft_attach_results(GstBuffer *buffer, const WeftFrame *frame, GstClockTime time);
