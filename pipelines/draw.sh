#!/usr/bin/env bash
# Draws any model's boxes, classes or masks, and saves each frame as FOLDER/00000.jpg and so on. To watch
# instead, end it with autovideosink.
set -euo pipefail
(($# == 3)) || { echo "usage: $0 MODEL.onnx SOURCE FOLDER" >&2 && exit 2; }
mkdir -p "$3"
exec gst-launch-1.0 -e weftsrc "uri=$2" ! weftbatch ! weftinfer "model=$1" ! weftdemux ! weftoverlay \
  ! weftdownload ! videoconvert ! jpegenc ! multifilesink "location=${3//%/%%}/%05d.jpg"
