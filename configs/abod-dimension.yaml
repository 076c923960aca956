# Does ABOD beat kNN and LOF as the columns grow? The data is five Gaussian clusters and 25 rows
# that stray from them. All the neighbour methods get the same rows, the same scale and the same k.
name: abod-dimension
datasets:
  # Every column tells a little about the anomalies.
  - source: builtin:mixture
    grid: {columns: [2, 10, 50, 200], seed: [0, 1, 2]}
  # Ten columns do, and the added ones are noise: the case that is meant to defeat distances.
  - source: builtin:mixture
    grid: {noise: [10, 40, 190], seed: [0, 1, 2]}
detectors:
  - {name: abod, params: {n_neighbors: 20}}
  - {name: abod, params: {method: exact, variance: weighted}}  # As published.
  - {name: knn, params: {n_neighbors: 20}}
  - {name: lof, params: {n_neighbors: 20}}
scale: none
metrics: [roc_auc]
