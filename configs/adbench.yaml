# Part of ADBench's Table D4 (Han et al. 2022), under its own protocol. See docs/adbench.md.
# Needs the pyod extra, and downloads 8 MB the first time.
name: adbench
datasets:
  - adbench:ALOI
  - adbench:annthyroid
  - adbench:breastw
  - adbench:campaign
  - adbench:cardio
  - adbench:cover
  - adbench:glass
  - adbench:InternetAds
  - adbench:Ionosphere
  - adbench:letter
  - adbench:Lymphography
  - adbench:mammography
  - adbench:mnist
  - adbench:optdigits
  - adbench:PageBlocks
  - adbench:Pima
  - adbench:satellite
  - adbench:shuttle
  - adbench:smtp
  - adbench:vowels
  - adbench:WDBC
  - adbench:wine
detectors:
  - {name: knn, params: {n_neighbors: 5}}
  - lof
  - pyod.iforest
  - pyod.hbos
  - pyod.copod
protocol: adbench
seeds: [1, 2, 3]
metrics: [roc_auc, average_precision]
