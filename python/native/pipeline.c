/* The little of GStreamer that the package needs, so that it does not need PyGObject. */
#include "native.h"

NATIVE_FUNCTION(load_plugin) {
  const char *path;
  g_autoptr(GError) error = NULL;
  g_autoptr(GstPlugin) plugin = NULL;
  if (!PyArg_ParseTuple(arguments, "y", &path))
    return NULL;
  WITHOUT_GIL(plugin =
                  gst_init_check(NULL, NULL, &error) ? gst_plugin_load_file(path, &error) : NULL);
  return plugin ? Py_NewRef(Py_None) : native_raise(error);
}

NATIVE_FUNCTION(make) {
  const char *factory, *name;
  if (!PyArg_ParseTuple(arguments, "sz", &factory, &name))
    return NULL;
  GstElement *element = gst_element_factory_make(factory, name);
  return element
             ? native_wrap(NATIVE_OBJECT, gst_object_ref_sink(element))
             : PyErr_Format(PyExc_ImportError, "GStreamer has no %s; install Weft again", factory);
}

NATIVE_FUNCTION(append) {
  GstElement *pipeline, *element, *last = NULL;
  if (!PyArg_ParseTuple(arguments, "O&O&|O&", as_object, &pipeline, as_object, &element, as_object,
                        &last))
    return NULL;
  WITHOUT_GIL(gst_bin_add(GST_BIN(pipeline), element));
  if (last)
    WITHOUT_GIL(gst_element_link(last, element));
  Py_RETURN_NONE;
}

NATIVE_FUNCTION(request_pad) {
  GstElement *batcher;
  GstPad *pad;
  const char *name;
  if (!PyArg_ParseTuple(arguments, "O&s", as_object, &batcher, &name))
    return NULL;
  WITHOUT_GIL(pad = gst_element_request_pad_simple(batcher, name));
  return native_wrap(NATIVE_OBJECT, pad);
}

NATIVE_FUNCTION(set_playing) {
  GstElement *element;
  GstStateChangeReturn result;
  int playing;
  if (!PyArg_ParseTuple(arguments, "O&p", as_object, &element, &playing))
    return NULL;
  WITHOUT_GIL(result =
                  gst_element_set_state(element, playing ? GST_STATE_PLAYING : GST_STATE_NULL));
  return PyBool_FromLong(result != GST_STATE_CHANGE_FAILURE);
}

NATIVE_FUNCTION(attach) {
  GstElement *pipeline, *source;
  GstPad *pad;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", as_object, &pipeline, as_object, &source, as_object,
                        &pad))
    return NULL;
  g_autoptr(GstPad) output = gst_element_get_static_pad(source, "src");
  WITHOUT_GIL(gst_bin_add(GST_BIN(pipeline), source), gst_pad_link(output, pad));
  Py_RETURN_NONE;
}

/* The pad first, since the source may be waiting in it for room. */
static void take_out(GstElement *source, GstPad *pad) {
  g_autoptr(GstElement) batcher = gst_pad_get_parent_element(pad);
  g_autoptr(GstObject) pipeline = gst_object_get_parent(GST_OBJECT(source));
  if (batcher)
    gst_element_release_request_pad(batcher, pad);
  gst_element_set_state(source, GST_STATE_NULL);
  if (pipeline)
    gst_bin_remove(GST_BIN(pipeline), source);
}

NATIVE_FUNCTION(detach) {
  GstElement *source;
  GstPad *pad;
  if (!PyArg_ParseTuple(arguments, "O&O&", as_object, &source, as_object, &pad))
    return NULL;
  WITHOUT_GIL(take_out(source, pad));
  Py_RETURN_NONE;
}

NATIVE_FUNCTION(has_ended) {
  GstPad *pad;
  if (!PyArg_ParseTuple(arguments, "O&", as_object, &pad))
    return NULL;
  g_autoptr(GstEvent) end = gst_pad_get_sticky_event(pad, GST_EVENT_EOS, 0);
  return PyBool_FromLong(end != NULL);
}

NATIVE_FUNCTION(send_end) {
  GstElement *element;
  if (!PyArg_ParseTuple(arguments, "O&", as_object, &element))
    return NULL;
  WITHOUT_GIL(gst_element_send_event(element, gst_event_new_eos()));
  Py_RETURN_NONE;
}

NATIVE_FUNCTION(flush) {
  GstPad *pad;
  if (!PyArg_ParseTuple(arguments, "O&", as_object, &pad))
    return NULL;
  WITHOUT_GIL(gst_pad_send_event(pad, gst_event_new_flush_start()),
              gst_pad_send_event(pad, gst_event_new_flush_stop(TRUE)));
  Py_RETURN_NONE;
}

NATIVE_FUNCTION(pull) {
  GstElement *sink;
  WeftBatch *batch;
  unsigned milliseconds;
  if (!PyArg_ParseTuple(arguments, "O&I", as_object, &sink, &milliseconds))
    return NULL;
  WITHOUT_GIL(batch = gst_weft_sink_pull(sink, milliseconds * GST_MSECOND));
  return native_wrap(NATIVE_BATCH, batch);
}

static PyObject *describe(GstMessage *message) {
  const GstStructure *fields = gst_message_get_structure(message);
  g_autoptr(GError) error = NULL;
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ELEMENT)
    gst_structure_get(fields, "gerror", G_TYPE_ERROR, &error, NULL);
  const char *text = error ? error->message : gst_structure_get_string(fields, "state");
  return Py_BuildValue("ssN", GST_MESSAGE_TYPE_NAME(message), GST_MESSAGE_SRC_NAME(message),
                       native_text(text ? text : ""));
}

NATIVE_FUNCTION(pop_message) {
  GstElement *pipeline;
  if (!PyArg_ParseTuple(arguments, "O&", as_object, &pipeline))
    return NULL;
  g_autoptr(GstMessage) message =
      gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR | GST_MESSAGE_WARNING |
                                                          GST_MESSAGE_INFO | GST_MESSAGE_ELEMENT);
  return message ? describe(message) : Py_NewRef(Py_None);
}

PyMethodDef pipeline_functions[] = {
    NATIVE_ENTRY(load_plugin),
    NATIVE_ENTRY(make),
    NATIVE_ENTRY(append),
    NATIVE_ENTRY(request_pad),
    NATIVE_ENTRY(set_playing),
    NATIVE_ENTRY(attach),
    NATIVE_ENTRY(detach),
    NATIVE_ENTRY(has_ended),
    NATIVE_ENTRY(send_end),
    NATIVE_ENTRY(flush),
    NATIVE_ENTRY(pull),
    NATIVE_ENTRY(pop_message),
    {0},
};
