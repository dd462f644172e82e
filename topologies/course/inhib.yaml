description: Inhibitory interneurons, driven forward and by feedback, hold a layer's activity down
nodes:
  Input:
    shape: [10, 10]
    role: input
    params: {late_clamp: 1, expected_activity: 0.2, fixed_activity: 1}
  Hidden:
    shape: [10, 10]
    params: {gbar_i: 0.4, tau_g: 40, expected_activity: 0.2, fixed_activity: 1}
  Inhib:
    shape: [10, 2]
    params: {gbar_i: 0.75, tau_g: 20, theta: 0.4, expected_activity: 0.2, fixed_activity: 1}
edges:
  - {source: Input, target: Hidden}
  - {source: Input, target: Inhib}   # feedforward inhibition
  - {source: Hidden, target: Inhib}  # feedback inhibition
  - {source: Inhib, target: Hidden, direction: feedback, into: g_i, init: {value: 0.5}}
  - {source: Inhib, target: Inhib, into: g_i, init: {value: 0.5}}
node_defaults: {unit: leabra, inhibition: none}
edge_defaults: {init: {low: 0.05, high: 0.45}}
settling: {phases: {minus: {steps: 200}}}
learning: {rule: none}
training: {epochs: 0}
data: {source: inhib.csv}  # one pattern, with 20 units chosen at random
