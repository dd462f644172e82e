title: "What BAL and TLR do to the 4-2-4 encoder (Csiba 2014, figures 9 to 16 and eq. 22)"
notes:
  - A network stops once it is right in the forward direction, and then keeps its last values.
  - >-
    The published regression cannot be of a bit error between 0 and 1, since its intercept is 3.61.
    It also has a predictor, matrix_sim, that the thesis does not define. Compare only the signs.
names:
  train_pattern_success: patterns right, forward
  train_backward_pattern_success: patterns right, backward
  train_bit_success: bits right, forward
  train_backward_bit_success: bits right, backward
  train_bit_error: bit error
  edge_defaults.init.sigma: σ
  dist_H: dist_H
  dist_H_FB: dist_H_FB
  dist_V_FB: dist_V_FB
  matrix_weight: matrix_weight

sweeps:
  bal:
    topology: encoder-bal
    set: &measured
      precision: float32
      record.features: [dist_H, dist_H_FB, dist_V_FB, matrix_weight, in_triangle]
    replicates: 500
    timeline: &epochs [0, "log:1:100000:26"]
    rows: [{label: BAL}]
    quick: &quick {replicates: 128, set: {training.epochs: 2000}}
  tlr:
    topology: encoder-tlr
    set: *measured
    replicates: 500
    timeline: *epochs
    rows: [{label: TLR}]
    quick: *quick
  candidates:
    topology: encoder-tlr-candidates
    set: *measured
    replicates: 500
    timeline: *epochs
    rows: [{label: "TLR, candidates"}]
    quick: *quick
  spreads:
    topology: encoder-bal
    set: {<<: *measured, training.epochs: 10000}
    replicates: 1000
    timeline: [0]
    rows:
      - {label: σ = 1, set: {edge_defaults.init.sigma: 1, node_defaults.bias.init.sigma: 1}}
      - {label: σ = 2.3, set: {edge_defaults.init.sigma: 2.3, node_defaults.bias.init.sigma: 2.3}}
      - {label: σ = 4, set: {edge_defaults.init.sigma: 4, node_defaults.bias.init.sigma: 4}}
    quick: *quick

tables:
  - kind: scores
    title: Both directions, at the end of training
    of: &models [bal, tlr, candidates]
    measures: [train_pattern_success, train_backward_pattern_success]
  - kind: regression
    title: "Eq. 22: BAL's final bit error, regressed on its features before training"
    of: spreads
    measures: &terms
      [train_bit_error, dist_H, dist_H_FB, dist_V_FB, matrix_weight, edge_defaults.init.sigma]
    published:
      dist_H: -0.328
      dist_H_FB: 0.140
      dist_V_FB: -0.100
      matrix_weight: 0.000
      edge_defaults.init.sigma: -0.127
      intercept: 3.610

figures:
  success:
    kind: timeline
    of: *models
    measures:
      - train_pattern_success
      - train_backward_pattern_success
      - train_bit_success
      - train_backward_bit_success
    caption: "Figure 9: success in both directions, with 95 % bands."
  features:
    kind: timeline
    of: *models
    measures: [dist_H_FB, dist_V_FB, dist_H, matrix_weight]
    caption: "Figures 13 to 16: the features through training, with 95 % bands."
  paths-bal:
    kind: paths
    of: bal
    caption: >-
      Figure 10: each pattern's hidden activity under BAL, from before training (ring) through
      epochs 1, 2, 5, 10, ... to the end (dot). The first failures, above the first successes.
  paths-tlr: {kind: paths, of: tlr, caption: "Figure 11: the same under two learning rates."}
  regression:
    kind: regression
    of: spreads
    measures: *terms
    caption: "Eq. 22: how BAL's final bit error depends on its features before training."
