# For another model, task or hidden size, change `topology` and `set`.
title: "Maps over two learning rates on the 4-2-4 encoder (Csiba 2014, figures 8, 17 and 18)"
notes:
  - λh is the rate of the projections into the hidden layer, and λv that of the others.
names: {nodes.hidden.rate: λh, learning.rate: λv}

sweeps:
  tlr:
    topology: encoder-tlr
    replicates: 500
    vary: {nodes.hidden.rate: "log:1e-8:10:10", learning.rate: "log:0.01:3.16228e7:20"}
    rows:
      - label: BAL TLR
        published: {success: 96.5}
        published_networks: 200
    quick:
      replicates: 32
      set: {training.epochs: 5000}
      vary: {nodes.hidden.rate: "log:1e-8:1:5", learning.rate: "log:0.01:1e8:6"}
  recirc:
    topology: encoder-bia
    replicates: 48
    vary: {nodes.hidden.rate: "log:1e-5:10:7", learning.rate: "log:0.01:100:5"}
    rows: [{label: BAL Recirc, published: {success: 36}}]
    quick: &quick {replicates: 16, set: {training.epochs: 500}}
  generec:
    topology: encoder-generec
    replicates: 48
    vary: {nodes.hidden.rate: "log:0.01:10:7", learning.rate: "log:0.01:100:9"}
    rows: [{label: GeneRec, published: {success: 83}}]
    quick: *quick

tables:
  - {kind: best, title: The best cell of each map, of: [tlr, recirc, generec]}

figures:
  tlr: {kind: map, of: tlr, caption: "Figure 8: BAL with two rates. In grey cells no network succeeded."}
  recirc: {kind: map, of: recirc, caption: "Figure 17: BAL Recirc."}
  generec: {kind: map, of: generec, caption: "Figure 18: GeneRec."}
