#!/usr/bin/env bash
# Saves a second model's raw output for each object, as one NumPy array. Line i of the index says which
# frame and object row i is of.
set -euo pipefail
(($# == 5)) || { echo "usage: $0 DETECTOR.onnx EMBEDDER.onnx OUTPUT-NAME SOURCE ARRAY.npy" >&2 && exit 2; }
exec gst-launch-1.0 -e weftsrc "uri=$4" ! weftbatch ! weftinfer "model=$1" ! weftcrop margin=0.1 \
  ! weftinfer "model=$2" decoder=none ! weftsink "tensor=$3" "location=$5" "index=${5%.npy}.jsonl"
