kernel = []
if nvcc.found()
  oldest = get_option('gpu_architectures')[0]
  kernel = custom_target('kernel.c',
    input: custom_target('kernel.fatbin',
      input: 'kernel.cu',
      output: 'kernel.fatbin',
      depend_files: 'kernel.h',
      command: [nvcc, '-fatbin', '-arch=sm_' + oldest, '-o', '@OUTPUT@', '@INPUT@']),
    output: 'kernel.c',
    capture: true,
    command: [embed, '@INPUT@', 'brightness_fatbin'])
endif
executable('cameras', 'brightness.c', 'main.c', kernel, dependencies: [gst_weft, libdl])
