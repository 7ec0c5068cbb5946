executable('count-objects', 'count-objects.c', dependencies: gst_weft)
executable('picture-to-tensor', 'picture-to-tensor.c', dependencies: weft)
executable('faces', 'faces.c', dependencies: [gst_weft, libm])
subdir('weft')
