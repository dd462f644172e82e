description: The 4-2-4 encoder under plain BAL, as in Csiba 2014; about two seeds in three solve it
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 2.3}}
edge_defaults:
  feedback: free
  init: {sigma: 2.3}
settling: {method: iterate}
learning: {protocol: bal, rule: generec, rate: 0.9}
training: {epochs: 100000}
data: {source: encoder}
