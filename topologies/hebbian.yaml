description: A Hebbian pattern associator, 4 → 2; --data takes emergent's easy.tsv or hard.tsv
nodes:
  input:  {shape: 4, role: input}
  output: {shape: 2, role: output, inhibition: {kind: kwta, k: 1}}
edges:
  - {source: input, target: output}
node_defaults: {unit: point_neuron}
learning: {rule: cpca, rate: 0.04}
training: {epochs: 100, stop: never}
