description: Hinton's family trees, with emergent's four hidden layers; --data family_trees.tsv
precision: float32
nodes:
  agent:         {shape: [4, 6], role: input, unit: logistic}
  relation:      {shape: [2, 6], role: input, unit: logistic}
  agent_code:    {shape: [7, 7]}
  relation_code: {shape: [7, 7]}
  hidden:        {shape: [7, 7]}
  patient_code:  {shape: [7, 7]}
  patient:       {shape: [4, 6], role: output, unit: logistic, bias: {init: -3}}
edges:
  - {source: agent, target: agent_code, init: {sigma: 1}}
  - {source: relation, target: relation_code, init: {sigma: 1}}
  - {source: agent_code, target: hidden, feedback: tied}
  - {source: relation_code, target: hidden, feedback: tied}
  - {source: hidden, target: patient_code, feedback: tied}
  - {source: patient_code, target: patient, feedback: tied}
node_defaults: {unit: tanh}
edge_defaults:
  feedback_gain: 0.1
  init: {sigma: 0.2}
settling: {method: iterate}
learning: {rule: generec, rate: 0.03, compensate: true}
training: {epochs: 500}
