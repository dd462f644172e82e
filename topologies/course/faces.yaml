description: Faces are sorted by emotion, gender and identity, and feedback fills in what is missing
nodes:
  Input:
    shape: [16, 16]
    role: input
    params: {soft_clamp: 0.2, fixed_activity: 1}
    inhibition: {kind: fffb, gain: 2}
  Emotion:  {shape: [1, 2], inhibition: {kind: fffb, gain: 1.3}}  # happy, sad
  Gender:   {shape: [1, 2], inhibition: {kind: fffb, gain: 1.6}}  # female, male
  Identity: {shape: [1, 10], inhibition: {kind: fffb, gain: 3.6}}
edges:
  - {source: Input, target: Emotion}
  - {source: Input, target: Gender}
  - {source: Input, target: Identity}
node_defaults: {unit: leabra, role: output, params: {fixed_activity: 1}}
edge_defaults: {feedback: free}
weights: course/faces/faces.wts
settling: {phases: {minus: {steps: 20}}}
learning: {rule: none}
training: {epochs: 0}
data: {source: course/faces/faces.tsv}  # or partial_faces.tsv
