# Four detectors on three real tables that come with scikit-learn: oddkit run configs/quickstart.yaml
name: quickstart
datasets:
  - builtin:wdbc    # 20 malignant tumours among 357 benign ones
  - builtin:wine    # 10 wines of one cultivar among 119 of two others
  - builtin:digits  # 20 nines among 1,617 other digits
detectors:
  - odin
  - abod
  - knn
  - ecod
metrics: [roc_auc, average_precision]
