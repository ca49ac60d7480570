# yaml-language-server: $schema=../evalpipe.schema.json
# The latency of an INT8 model against FP32. The data is made up.
task: measurement
values: data/latency/int8.csv
unit: ms
warmup: 5
baselines: {fp32: data/latency/fp32.csv}
slices: [resolution]
criteria:
  - {metric: p95, max: 20}
  - {metric: median, baseline: fp32, max: -5}  # at least 5 ms faster
declared:
  model: "An INT8 model, compared with its FP32 original"
  dataset: 505 made-up timings at two resolutions
report: {title: Inference latency}
