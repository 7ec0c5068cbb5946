weft_command = executable('weft',
  'doctor.c', 'inspect.c', 'job.c', 'last-frames.c', 'lines.c', 'main.c', 'messages.c',
  'options.c', 'pictures.c', 'preview.c', 'run.c', 'tally.c', 'video.c',
  c_args: [
    '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
    '-DPLUGIN_FROM_PROGRAM="../@0@/gstreamer-1.0/libgstweft.so"'.format(get_option('libdir')),
  ],
  dependencies: [gst_weft, gstreamer_video, libm],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
alias_target('product', plugin, weft_command)
