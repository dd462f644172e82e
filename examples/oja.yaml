description: Oja's rule and an adapting unit, both written here
nodes:
  input: {shape: 2, role: input, unit: linear}
  component: {unit: linear, bias: none, params: {tau: 2}}
  adapting:
    unit:
      equations: |
        dv/dt = (net - v - strength * fatigue) / tau_v : 1
        dfatigue/dt = (act - fatigue) / tau_fatigue : 1
        act = 1 / (1 + exp(-4 * (v - 0.5))) : 1
    params: {tau_v: 4, tau_fatigue: 40, strength: 2}
edges:
  - source: input
    target: component
    rule: {change: post_plus * (pre_plus - post_plus * w)}
  - {source: input, target: adapting, weight: 0.75, rule: none}
settling: {dt: 2, steps: 40}
learning: {rate: 0.01}
training: {epochs: 4, stop: never}
