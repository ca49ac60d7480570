# Tasks whose samples have a number instead of a class
settings:
  unit: "단위"
column_roles:
  value: "값"
columns:
  id: "ID"
interval_methods:
  welch_t: "Welch t"
  unpaired_mover: "MOVER"
method_sentences:
  welch_t: "Welch t 구간은 독립인 두 값의 차이 ± t × 표준오차이며, p값도 같은 검정에서 구합니다(Welch 1947)."
  unpaired_mover: "MOVER는 독립인 두 값의 신뢰구간을 결합해 차이의 신뢰구간을 구하며, p값은 없습니다(Zou and Donner 2008)."
