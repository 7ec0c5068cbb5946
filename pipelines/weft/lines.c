#include "lines.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
  int fd;
  char *name;
} Output;

static void output_free(gpointer data, GClosure *closure G_GNUC_UNUSED) {
  Output *output = data;
  if (output->fd != STDOUT_FILENO)
    close(output->fd);
  g_free(output->name);
  g_free(output);
}

static void write_buffer(GstElement *sink, GstBuffer *buffer, GstPad *pad G_GNUC_UNUSED, gpointer data) {
  const Output *output = data;
  GstMapInfo map;
  gst_buffer_map(buffer, &map, GST_MAP_READ);
  for (gsize done = 0; done < map.size;) {
    const ssize_t written = write(output->fd, map.data + done, map.size - done);
    const int cause = errno;
    if (written < 0 && cause != EINTR) {
      g_autoptr(GError) error = g_error_new(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE, "cannot write to %s: %s", output->name, g_strerror(cause));
      gst_element_post_message(sink, gst_message_new_error(GST_OBJECT(sink), error, NULL));
      break;
    }
    done += MAX(written, 0);
  }
  gst_buffer_unmap(buffer, &map);
}

gboolean write_lines_from(GstElement *sink, const char *path) {
  const int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : STDOUT_FILENO;
  if (fd < 0) {
    say("cannot write to %s: %s", path, g_strerror(errno));
    return FALSE;
  }
  const Output output = {fd, g_filename_display_name(path ? path : "standard output")};
  g_object_set(sink, "signal-handoffs", TRUE, "async", FALSE, NULL);
  g_signal_connect_data(sink, "handoff", G_CALLBACK(write_buffer), g_memdup2(&output, sizeof output), output_free, 0);
  return TRUE;
}
