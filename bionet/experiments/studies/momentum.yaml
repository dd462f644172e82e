title: "Momentum on the 4-2-4 encoder (Csiba 2014, table 7 and figure 12)"
notes:
  - >-
    Each row is the mean over the thesis's range of rates, in two steps a decade
    (25 × 29 cells). Momentum accumulates, as its text has it; its program adds only the previous
    raw update.
  - The cells share 48 draws of weights, whose luck can move every row's level by several points.
names: {nodes.hidden.rate: λh, learning.rate: λv}

sweeps:
  momentum:
    topology: encoder-tlr
    set: {training.epochs: 20000}
    replicates: 48
    vary: {nodes.hidden.rate: "log:1e-10:100:25", learning.rate: "log:1e-5:1e9:29"}
    rows:
      - {label: μ = 0.001, set: {learning.momentum: 0.001}, published: {success: 44.19}}
      - {label: μ = 0.003, set: {learning.momentum: 0.003}, published: {success: 44.28}}
      - {label: μ = 0.01, set: {learning.momentum: 0.01}, published: {success: 44.40}}
      - {label: μ = 0.03, set: {learning.momentum: 0.03}, published: {success: 44.64}}
      - {label: μ = 0.1, set: {learning.momentum: 0.1}, published: {success: 44.68}}
      - {label: μ = 0.3, set: {learning.momentum: 0.3}, published: {success: 44.93}}
    quick:
      replicates: 16
      set: {training.epochs: 2000}
      vary: {nodes.hidden.rate: "log:1e-10:100:4", learning.rate: "log:1e-5:1e9:6"}

tables:
  - {kind: outcomes, title: Table 7, of: momentum}
  - {kind: paired, title: What momentum changes, of: momentum, measures: success}

figures:
  maps:
    kind: map
    of: [μ = 0.01, μ = 0.3]
    caption: "Figure 12: two momenta. In grey cells no network succeeded."
