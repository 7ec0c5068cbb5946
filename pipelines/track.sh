#!/usr/bin/env bash
# Runs a detector on one frame in three. wefttrack gives each object an id, and predicts where it is in
# the frames between.
set -euo pipefail
(($# == 3)) || { echo "usage: $0 DETECTOR.onnx SOURCE RESULTS.jsonl" >&2 && exit 2; }
exec gst-launch-1.0 -e weftsrc "uri=$2" ! weftbatch ! weftinfer "model=$1" interval=3 ! wefttrack \
  ! weftjson ! filesink "location=$3"
