description: The 4-2-4 encoder under GeneRec, with the set-up assumed for O'Reilly 1996
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: free, feedback_init: mirror}
node_defaults:
  unit: bounded_logistic  # activities and targets stay within [0.05, 0.95]
  bias: {init: {low: -0.5, high: 0.5}}
edge_defaults:
  init: {low: -0.5, high: 0.5}
settling: {method: iterate, tolerance: 0.001, watch: visible, max_steps: 50}
learning: {rule: generec, rate: 0.6}
training: {epochs: 5000, stop: {measure: sse, value: 0.1}}
data: {source: encoder}
