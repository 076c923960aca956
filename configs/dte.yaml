# The one-class setting of Livernoche et al. (ICLR 2024), on ADBench's 47 classical tables.
# See docs/adbench.md. Needs the pyod extra, and downloads the tables the first time.
name: dte
datasets: ["adbench:*"]
detectors:
  - pyod.knn
  - pyod.iforest
  - pyod.hbos
protocol: dte
seeds: 5
metrics: [roc_auc, average_precision, f1]
