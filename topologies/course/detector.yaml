description: One neuron whose weights have the shape of an 8 sees ten digits; its leak sets how choosy it is
nodes:
  Input:
    shape: [7, 5]
    role: input
    params: {late_clamp: 1, expected_activity: 0.4857, fixed_activity: 1}
  RecvNeuron: {shape: [1, 1], params: {g_l: 2}}
edges:
  - source: Input
    target: RecvNeuron
    connect: full
    weight: [[0], [1], [1], [1], [0],
             [1], [0], [0], [0], [1],
             [1], [0], [0], [0], [1],
             [0], [1], [1], [1], [0],
             [1], [0], [0], [0], [1],
             [1], [0], [0], [0], [1],
             [0], [1], [1], [1], [0]]
node_defaults: {unit: leabra, inhibition: none}
settling: {phases: {minus: {steps: 20}}}
learning: {rule: none}
training: {epochs: 0}
data: {source: course/detector/digits.tsv}
