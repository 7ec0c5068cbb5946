/* The properties of elements and pads. */
#include "native.h"

static PyObject *choice_at(gconstpointer choices, guint index) {
  return native_text(((const GEnumClass *)choices)->values[index].value_nick);
}

static PyObject *describe_at(gconstpointer specs, guint index) {
  const GParamSpec *spec = ((const GPtrArray *)specs)->pdata[index];
  const GEnumClass *choices =
      G_IS_PARAM_SPEC_ENUM(spec) ? G_PARAM_SPEC_ENUM(spec)->enum_class : NULL;
  return Py_BuildValue("ssN", spec->name, g_type_name(spec->value_type),
                       native_tuple(choices, choices ? choices->n_values : 0, choice_at));
}

NATIVE_FUNCTION(list_properties) {
  GObject *object;
  guint count;
  if (!PyArg_ParseTuple(arguments, "O&", as_object, &object))
    return NULL;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties(G_OBJECT_GET_CLASS(object), &count);
  g_autoptr(GPtrArray) own = g_ptr_array_new();
  for (guint i = 0; i < count; i++)
    if (specs[i]->flags & G_PARAM_WRITABLE &&
        g_str_has_prefix(g_type_name(specs[i]->owner_type), "GstWeft"))
      g_ptr_array_add(own, specs[i]);
  return native_tuple(own, own->len, describe_at);
}

static GParamSpec *find(GObject *object, const char *name) {
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), name);
  if (!spec)
    PyErr_SetString(PyExc_KeyError, name);
  return spec;
}

NATIVE_FUNCTION(set_property) {
  GObject *object;
  GParamSpec *spec;
  const char *name, *text;
  if (!PyArg_ParseTuple(arguments, "O&sy", as_object, &object, &name, &text) ||
      !(spec = find(object, name)))
    return NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  if (G_VALUE_HOLDS_STRING(g_value_init(&value, spec->value_type)))
    g_value_set_string(&value, text);
  else if (!*text || !gst_value_deserialize(&value, text) || g_param_value_validate(spec, &value))
    Py_RETURN_FALSE;
  WITHOUT_GIL(g_object_set_property(object, name, &value));
  Py_RETURN_TRUE;
}

static PyObject *convert(const GValue *value);

static PyObject *item_at(gconstpointer array, guint index) {
  return convert(gst_value_array_get_value(array, index));
}

static PyObject *field_at(gconstpointer structure, guint index) {
  const char *name = gst_structure_nth_field_name(structure, index);
  return Py_BuildValue("sN", name, convert(gst_structure_get_value(structure, name)));
}

static PyObject *convert_structure(const GstStructure *structure) {
  return PyObject_CallFunction(
      (PyObject *)&PyDict_Type, "(N)",
      native_tuple(structure, gst_structure_n_fields(structure), field_at));
}

static PyObject *convert(const GValue *value) {
  g_auto(GValue) integer = G_VALUE_INIT;
  if (G_VALUE_HOLDS_STRING(value))
    return native_text(g_value_get_string(value));
  if (G_VALUE_HOLDS_DOUBLE(value))
    return PyFloat_FromDouble(g_value_get_double(value));
  if (GST_VALUE_HOLDS_ARRAY(value))
    return native_tuple(value, gst_value_array_get_size(value), item_at);
  if (GST_VALUE_HOLDS_STRUCTURE(value) && gst_value_get_structure(value))
    return convert_structure(gst_value_get_structure(value));
  return g_value_transform(value, g_value_init(&integer, G_TYPE_INT64))
             ? PyLong_FromLongLong(g_value_get_int64(&integer))
             : Py_NewRef(Py_None);
}

NATIVE_FUNCTION(get_property) {
  GObject *object;
  const char *name;
  if (!PyArg_ParseTuple(arguments, "O&s", as_object, &object, &name) || !find(object, name))
    return NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  WITHOUT_GIL(g_object_get_property(object, name, &value));
  return convert(&value);
}

PyMethodDef property_functions[] = {
    NATIVE_ENTRY(list_properties), NATIVE_ENTRY(set_property), NATIVE_ENTRY(get_property), {0}};
