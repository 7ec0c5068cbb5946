#!/usr/bin/env bash
# Runs a video model, whose input says how many frames a clip has. A clip starts at every fourth frame,
# and its results are on its last.
set -euo pipefail
(($# == 3)) || { echo "usage: $0 VIDEO-MODEL.onnx SOURCE RESULTS.jsonl" >&2 && exit 2; }
exec gst-launch-1.0 -e weftsrc "uri=$2" ! weftbatch clip-stride=4 batch-size=2 ! weftinfer "model=$1" \
  ! weftjson ! filesink "location=$3"
