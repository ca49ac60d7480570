all_runs: "← All runs"
counts:
  other_folds: "In other folds"
