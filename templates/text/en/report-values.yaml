# Tasks whose samples have a number instead of a class
settings:
  unit: "Unit"
column_roles:
  value: "Value"
columns:
  id: "Id"
interval_methods:
  welch_t: "Welch's t"
  unpaired_mover: "MOVER"
method_sentences:
  welch_t: "Welch's t is the difference of two independent values ± t × its SE, with the p-value of that test (Welch 1947)."
  unpaired_mover: "MOVER combines the intervals of two independent values into one for their difference (Zou and Donner 2008). It has no p-value."
