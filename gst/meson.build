gstreamer = dependency('gstreamer-1.0', version: '>= 1.22')
gstreamer_base = dependency('gstreamer-base-1.0')
gstreamer_video = dependency('gstreamer-video-1.0')

gst_weft_include = include_directories('include')
cuda_library = declare_dependency(
  sources: files('lib/cuda-library.c'), include_directories: 'lib', dependencies: libdl)

libgstweft = shared_library('gstweft-1.0', 'lib/batch-meta.c', 'lib/cuda-context.c', 'lib/frame-meta.c',
  include_directories: gst_weft_include,
  dependencies: [weft, gstreamer, gstreamer_video, cuda_library],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
)
install_headers('include/gst/weft/weft.h', subdir: 'gstreamer-1.0/gst/weft')
gst_weft = declare_dependency(
  link_with: libgstweft, include_directories: gst_weft_include, dependencies: [weft, gstreamer])

pkgconfig.generate(libgstweft,
  name: 'gstreamer-weft-1.0',
  description: 'Reads Weft\'s batches from a GStreamer pipeline',
  subdirs: 'gstreamer-1.0',
  requires: [libweft, gstreamer],
  libraries: gst_weft,
)

subdir('plugin')
