# How much does ODIN depend on k? See "Quality against k" in the report. kNN is the yardstick.
name: odin-k
datasets:
  - builtin:four-clusters  # Its smallest cluster has 25 rows.
  - builtin:wdbc
  - builtin:wine
  - builtin:digits
detectors:
  - name: odin
    grid: {n_neighbors: &k [3, 5, 10, 15, 20, 30, 50, 75, 100]}
  - name: knn
    grid: {n_neighbors: *k}
metrics: [average_precision, roc_auc]
