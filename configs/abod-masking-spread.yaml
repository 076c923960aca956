# Fifteen far anomalies hide each other from ABOD when they lie close together.
name: abod-masking-spread
datasets:
  - source: builtin:masking
    grid: {spread: [0.05, 0.3, 1.0, 2.0]}
detectors:
  - {name: abod, params: {n_neighbors: 10}}
  - {name: knn, params: {n_neighbors: 20}}
  - ecod
  - l1depth
scale: none
metrics: [roc_auc]
