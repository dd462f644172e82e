title: "The 4-2-4 encoder (Csiba 2014, table 6)"
notes:
  - >-
    The first five rows are O'Reilly's (1996), from about 50 networks each. His set-up could not be
    confirmed; `encoder-oreilly` holds the one assumed here.

sweeps:
  backprop:
    topology: encoder-backprop
    replicates: 2000
    rows:
      - label: Backprop
        published: {success: 100, epochs: 60}
        published_networks: 50
        reason: &assumed O'Reilly's set-up is assumed, and these rows are sensitive to it.
    quick: &quick {replicates: 128}
  oreilly:
    topology: encoder-oreilly
    replicates: 1000
    rows:
      - label: GeneRec
        published: {success: 90, epochs: 418}
        published_networks: 50
        reason: *assumed
      - label: Symmetric
        set: {learning.rule: symmetric, learning.rate: 1.4}
        published: {success: 56, epochs: 88}
        published_networks: 50
        reason: *assumed
      - label: Midpoint
        set: {learning.rule: midpoint, learning.rate: 2.4}
        published: {success: 92, epochs: 60}
        published_networks: 50
        reason: *assumed
      - label: CHL
        set: {learning.rule: chl, learning.rate: 1.2}
        published: {success: 56, epochs: 77}
        published_networks: 50
        reason: *assumed
    quick: *quick
  bal:
    topology: encoder-bal
    set: {precision: float32}
    replicates: 10000
    rows:
      - label: BAL
        published: {success: 62.7, epochs: 5136}
        reason: >-
          The thesis does not say how many networks or epochs this row had, so its figures are
          taken as exact. Elsewhere it gives 60 to 65 % for BAL.
    quick: *quick
  tlr:
    topology: encoder-tlr
    replicates: 10000
    rows:
      - label: BAL TLR
        published: {success: 93.12, epochs: 5845}
        published_networks: 10000
    quick: *quick
  candidates:
    topology: encoder-tlr-candidates
    replicates: 10000
    rows:
      - label: BAL TLR, candidates
        published: {success: 99.86, epochs: 150.4}
        published_networks: 10000
    quick: *quick
  recirc:
    topology: encoder-bia
    replicates: 1000
    rows:
      - label: BAL Recirc
        published: {success: 36, epochs: 1222}
        reason: >-
          The published figure is the best cell of a map, which chance lifts. At this setting the
          author's own program gives about 30 %.
    quick: *quick
  rules:
    topology: encoder-bal
    set: {precision: float32, training.epochs: 2000}
    replicates: 1000
    rows:
      - label: BAL, midpoint rule
        set: {learning.rule: midpoint}
        published: {success: 0}
        reason: In the author's program the rule's ½ is an integer division, so nothing is learned.
      - label: BAL, symmetric rule
        set: {learning.rule: symmetric}
        published: {success: 0}
      - label: BAL, CHL rule
        set: {learning.rule: chl}
        published: {success: 0}
    quick: *quick

  generec:
    topology: encoder-generec
    replicates: 1000
    rows:
      - label: GeneRec, two rates
        published: {success: 83}
        reason: >-
          The published figure is the best cell of a map (figure 18), which chance lifts. At this
          setting the author's own program gives about 73 %.
    quick: *quick
  bigenerec:
    topology: encoder-bigenerec
    set: {edge_defaults.init.sigma: 2.3, node_defaults.bias.init.sigma: 2.3, nodes.hidden.rate: 0.3}
    replicates: 1000
    rows: [{label: BiGeneRec}]
    quick: *quick
  symmetric-bal:
    topology: encoder-symmetric-bal
    replicates: 1000
    rows: [{label: Symmetric BAL}]
    quick: *quick

  wide:
    topology: encoder-tlr-wide
    replicates: 10000
    rows: [{label: encoder-tlr-wide}]
    quick: *quick
  weak-feedback:
    topology: encoder
    replicates: 10000
    rows: [{label: encoder}]
    quick: *quick
  small-weights:
    topology: encoder-bigenerec
    replicates: 10000
    rows: [{label: encoder-bigenerec}]
    quick: *quick

tables:
  - {kind: outcomes, title: Table 6, of: &table [backprop, oreilly, bal, tlr, candidates, recirc, rules]}
  - {kind: outcomes, title: The thesis's other models, of: [generec, bigenerec, symmetric-bal]}
  - {kind: outcomes, title: Bundled settings that beat it, of: [wide, weak-feedback, small-weights]}

figures:
  table-6: {kind: outcomes, of: *table, caption: "Table 6, measured and published."}
