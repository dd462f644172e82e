title: "Complex binary vector associations (Csiba 2014, table 8 and figures 6 and 19 to 21)"
notes:
  - >-
    The seed draws one task, which every network learns. Four inputs share each target, so the
    backward direction cannot be wholly right.
names:
  nodes.hidden.rate: λh
  learning.rate: λv
  train_pattern_success: patterns right, forward
  train_backward_pattern_success: patterns right, backward
  train_bit_success: bits right, forward
  train_backward_bit_success: bits right, backward

sweeps:
  generec:
    topology: cbva-generec
    set: &thesis
      edges.hidden.output.feedback_gain: 1
      edge_defaults.init.sigma: 2.3
      node_defaults.bias.init.sigma: 2.3
    replicates: 256
    rows:
      - label: GeneRec
        set: {nodes.hidden.rate: 0.1, learning.rate: 0.1}
        published: {success: 100, epochs: 84}
        reason: &not-all >-
          The author's own program also stays under 100 %, on his own task. The thesis does not
          say how many networks these rows had.
      - label: GeneRec TLR
        set: {nodes.hidden.rate: 0.03, learning.rate: 1}
        published: {success: 100, epochs: 89}
        reason: *not-all
    quick: &quick {replicates: 32}
  bal:
    topology: cbva
    replicates: 256
    rows:
      - label: BAL
        set: {nodes.hidden.rate: 0.5, learning.rate: 0.5}
        published: {success: 100, epochs: 54}
        reason: *not-all
      - label: BAL TLR
        published: {success: 100, epochs: 64}
        reason: *not-all
    quick: *quick
  weak-feedback:
    topology: cbva-generec
    replicates: 1000
    rows: [{label: cbva-generec}]
    quick: *quick

  timelines:
    topology: cbva
    set: {nodes.hidden.rate: 0.1, learning.rate: 100}
    replicates: 64
    timeline: [0, "log:1:20000:22"]
    rows:
      - {label: TLR}
      - {label: "TLR, candidates", set: {training.candidates: 1000}}
    quick: *quick
  tlr-maps:
    topology: cbva
    set: {training.epochs: 500}
    replicates: 16
    vary: {nodes.hidden.rate: "log:1e-4:100:7", learning.rate: "log:0.01:1e4:7"}
    rows:
      - {label: "TLR, 3 hidden"}
      - {label: "TLR, 5 hidden", set: {nodes.hidden.shape: 5}}
      - {label: "TLR, 8 hidden", set: {nodes.hidden.shape: 8}}
    quick: &quick-map {set: {training.epochs: 100}}
  generec-maps:
    topology: cbva-generec
    set: {<<: *thesis, training.epochs: 300}
    replicates: 16
    vary: {nodes.hidden.rate: "log:1e-3:10:5", learning.rate: "log:0.01:100:5"}
    rows:
      - {label: "GeneRec, 3 hidden"}
      - {label: "GeneRec, 5 hidden", set: {nodes.hidden.shape: 5}}
    quick: *quick-map

tables:
  - {kind: outcomes, title: Table 8, of: [generec, bal]}
  - {kind: outcomes, title: A bundled setting that beats it, of: weak-feedback}

figures:
  matches: {kind: matches, of: BAL, caption: "Figure 6: the first BAL network's answers."}
  tlr-maps:
    kind: map
    of: tlr-maps
    caption: "Figure 19, with a lower cap than the thesis's 20,000. In grey cells no network succeeded."
  success:
    kind: timeline
    of: timelines
    measures:
      - train_pattern_success
      - train_backward_pattern_success
      - train_bit_success
      - train_backward_bit_success
    caption: "Figure 20: success in both directions at λh 0.1 and λv 100, with 95 % bands."
  generec-maps:
    kind: map
    of: generec-maps
    caption: "Figure 21, with a lower cap than the thesis's 5,000."
