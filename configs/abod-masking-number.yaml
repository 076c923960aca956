# A tight, far group hides from ABOD once it has enough members, and from kNN once it has over k.
name: abod-masking-number
datasets:
  - source: builtin:masking
    grid: {anomalies: [1, 2, 3, 5, 10, 15, 30]}
detectors:
  - {name: abod, params: {n_neighbors: 10}}
  - {name: knn, params: {n_neighbors: 20}}
  - ecod
  - l1depth
scale: none
metrics: [roc_auc]
