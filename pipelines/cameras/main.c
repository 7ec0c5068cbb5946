/* An application whose cameras come and go, and which runs its own kernel on the tensors.
 *
 * It reads commands from standard input, and prints the brightness of each frame:
 *
 *   add URI     a camera or a file; it prints the source's number
 *   remove N    stops that source
 *
 * At the end of the input it ends, once its sources have. */
#include "brightness.h"

#include <gst/weft/weft.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  GstElement *pipeline, *batch;
  Brightness *brightness;
  GMainLoop *loop;
  guint n_added;
  gboolean failed;
} App;

/* On the streaming thread. */
static void on_batch(GstElement *sink, GstSample *sample, App *app) {
  const WeftBatch *batch = gst_buffer_get_weft_batch(gst_sample_get_buffer(sample));
  g_autoptr(GError) error = NULL;
  g_autofree float *levels = g_new(float, weft_batch_get_n_slots(batch));
  if (!brightness_measure(app->brightness, batch, levels, &error)) {
    gst_element_post_message(sink, gst_message_new_error(GST_OBJECT(sink), error, NULL));
    return;
  }
  for (guint slot = 0; slot < weft_batch_get_n_slots(batch); slot++) {
    const WeftFrame *frame = weft_batch_get_slot_frame(batch, slot);
    g_print("source %u frame %" G_GUINT64_FORMAT " brightness %.3f\n", weft_frame_get_source(frame),
            weft_frame_get_number(frame), levels[slot]);
  }
}

static void remove_camera(App *app, const char *number) {
  g_autofree char *name = g_strconcat("camera", number, NULL);
  g_autoptr(GstElement) camera = gst_bin_get_by_name(GST_BIN(app->pipeline), name);
  if (!camera) {
    g_printerr("there is no source %s\n", number);
    return;
  }
  g_autoptr(GstPad) output = gst_element_get_static_pad(camera, "src"),
                    pad = gst_pad_get_peer(output);
  /* The pad first, since the camera may be waiting in it for room. */
  gst_element_release_request_pad(app->batch, pad);
  gst_element_set_state(camera, GST_STATE_NULL);
  gst_bin_remove(GST_BIN(app->pipeline), camera);
  g_print("removed %s\n", number);
}

static void add_camera(App *app, const char *uri) {
  g_autofree char *number = g_strdup_printf("%u", app->n_added++),
                  *name = g_strconcat("camera", number, NULL),
                  *pad = g_strconcat("sink_", number, NULL);
  GstElement *camera = gst_element_factory_make_full("weftsrc", "name", name, "uri", uri, NULL);
  gst_bin_add(GST_BIN(app->pipeline), camera);
  gst_element_link_pads(camera, "src", app->batch, pad);
  g_print("added %s\n", number);
  if (!gst_element_sync_state_with_parent(camera))
    remove_camera(app, number);
}

static gboolean on_command(GIOChannel *input, GIOCondition condition G_GNUC_UNUSED, gpointer data) {
  App *app = data;
  g_autofree char *line = NULL;
  if (g_io_channel_read_line(input, &line, NULL, NULL, NULL) != G_IO_STATUS_NORMAL) {
    gst_element_send_event(app->batch, gst_event_new_eos());
    return G_SOURCE_REMOVE;
  }
  if (g_str_has_prefix(g_strstrip(line), "add "))
    add_camera(app, line + strlen("add "));
  else if (g_str_has_prefix(line, "remove "))
    remove_camera(app, line + strlen("remove "));
  else
    g_printerr("the commands are: add URI, remove N\n");
  return G_SOURCE_CONTINUE;
}

static gboolean on_message(GstBus *bus G_GNUC_UNUSED, GstMessage *message, gpointer data) {
  App *app = data;
  g_autoptr(GError) error = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning(message, &error, NULL);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
    gst_message_parse_error(message, &error, NULL);
  if (error)
    g_printerr("%s\n", error->message);

  /* A camera's error concerns only that camera. */
  app->failed |= GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR &&
                 !g_str_has_prefix(GST_MESSAGE_SRC_NAME(message), "camera");
  if (app->failed || GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
    g_main_loop_quit(app->loop);
  return G_SOURCE_CONTINUE;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  WeftDevice *device = weft_device_get(argc > 1 ? argv[1] : "auto", &error);
  g_autoptr(Brightness) brightness = device ? brightness_new(device, &error) : NULL;
  g_autoptr(GstElement) pipeline =
      brightness ? gst_parse_launch("weftbatch name=batch keep-alive=true width=64 height=64 "
                                    "color=gray antialias=true ! weftsink name=sink async=false",
                                    &error)
                 : NULL;
  if (error) {
    g_printerr("%s\nusage: cameras [auto|cpu|cuda|cuda:N]\n", error->message);
    return EXIT_FAILURE;
  }

  g_autoptr(GstElement) batch = gst_bin_get_by_name(GST_BIN(pipeline), "batch"),
                        sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
  g_autoptr(GIOChannel) input = g_io_channel_unix_new(STDIN_FILENO);
  App app = {.pipeline = pipeline, .batch = batch, .brightness = brightness, .loop = loop};
  g_object_set(batch, "device", weft_device_get_name(device), NULL);
  g_signal_connect(sink, "new-sample", G_CALLBACK(on_batch), &app);
  g_io_channel_set_encoding(input, NULL, NULL);
  g_io_add_watch(input, G_IO_IN | G_IO_HUP, on_command, &app);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_bus_add_watch(bus, on_message, &app);

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_main_loop_run(loop);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_bus_remove_watch(bus);
  return app.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
