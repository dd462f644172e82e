description: Hinton's two families; four hidden layers learn who is whose relative
nodes:
  Agent:        {shape: [4, 6], role: input}
  Relation:     {shape: [2, 6], role: input}
  AgentCode:    {shape: [7, 7]}
  RelationCode: {shape: [7, 7]}
  Hidden:       {shape: [7, 7], inhibition: {kind: fffb, gain: 1.6}}
  PatientCode:  {shape: [7, 7]}
  Patient:      {shape: [4, 6], role: output, inhibition: {kind: fffb, gain: 2.8}}
edges:
  - {source: Agent, target: AgentCode}
  - {source: Relation, target: RelationCode}
  - {source: AgentCode, target: Hidden, feedback: free, feedback_gain: 0.3}
  - {source: RelationCode, target: Hidden, feedback: free, feedback_gain: 0.3}
  - {source: Hidden, target: PatientCode, feedback: free, feedback_gain: 0.3}
  - {source: PatientCode, target: Patient, feedback: free, feedback_gain: 0.3}
node_defaults:
  unit: leabra
  params: {late_clamp: 1, long_gain: 1.5}
  inhibition: {kind: fffb, gain: 2}
learning:
  rule: {kind: xcal, normalise: 0, momentum: 0, balance: 1}
training: {epochs: 100}
data: {source: course/family_trees/family_trees.tsv}
