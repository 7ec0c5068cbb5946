#!/usr/bin/env bash
# Finds small objects in large frames. The detector sees the whole frame and six overlapping tiles of it,
# and each object is reported once.
set -euo pipefail
(($# == 3)) || { echo "usage: $0 DETECTOR.onnx SOURCE RESULTS.jsonl" >&2 && exit 2; }
exec gst-launch-1.0 -e weftsrc "uri=$2" ! weftbatch tile-columns=3 tile-rows=2 ! weftinfer "model=$1" \
  ! weftjson ! filesink "location=$3"
