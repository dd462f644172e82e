description: Purely Hebbian learning on pairs of bars; units come to detect single lines
nodes:
  input:  {shape: [5, 5], role: input}
  hidden: {shape: [4, 5], inhibition: {kind: kwta_average, k: 2}}
edges:
  - {source: input, target: hidden}
node_defaults: {unit: point_neuron}
learning: {rule: cpca, rate: 0.01}
training: {epochs: 30}
data: {source: bars}
