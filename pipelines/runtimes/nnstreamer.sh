#!/usr/bin/env bash
# weftbatch in place of videoconvert, videoscale and tensor_converter. NNStreamer splits each batch
# of two into its slots, and writes them with their channels side by side.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 SOURCE OUTPUT" >&2 && exit 2; }

# Its caps are other/tensors,format=static,dimensions=64:48:3:2, innermost first.
exec gst-launch-1.0 weftsrc "uri=$1" ! weftbatch width=64 height=48 batch-size=2 max-wait-ms=-1 \
  ! tensor_aggregator frames-in=2 frames-out=1 frames-dim=3 \
  ! tensor_transform mode=transpose option=2:0:1:3 ! filesink "location=$2"
