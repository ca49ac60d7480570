shared:
  lr_positive:
    label: "Positive likelihood ratio"
    definition: "Recall / (1 - specificity)."
  lr_negative:
    label: "Negative likelihood ratio"
    definition: "(1 - recall) / specificity."
  fnr:
    label: "False negative rate"
    definition: "FN / (TP + FN)."
  selection_rate:
    label: "Share predicted positive"
    definition: "(TP + FP) / all samples."
  calibration_slope:
    label: "Calibration slope"
    definition: "The slope of a logistic fit of the truth on the logit of the score. 1 is ideal; below 1, the risks are too extreme."
  calibration_intercept:
    label: "Calibration intercept"
    definition: "The intercept of a logistic fit of the truth on the logit of the score, with the slope fixed at 1. 0 is ideal; below 0, the risks are too high."
  best_f1:
    label: "Best F1"
    definition: "The highest F1 at any threshold. The threshold is chosen on the test data."
  kappa_quadratic:
    label: "Quadratic weighted kappa"
    definition: "Agreement beyond chance, in which an error weighs the square of its distance on the scale."
  kappa_linear:
    label: "Linear weighted kappa"
    definition: "Agreement beyond chance, in which an error weighs its distance on the scale."
  mae:
    label: "Mean absolute error"
    definition: "The mean distance between the true and the predicted grade: in the grades' own numbers, or in steps if they are names."
  within_one_grade:
    label: "Within one grade"
    definition: "The share of samples predicted at most one step from their true grade."
families:
  "{base}_at_prevalence_{k}":
    label: "{base} at prevalence {k}"
    definition: "From recall and specificity by Bayes' rule, for a population with this prevalence."
  "partial_auc_{k}":
    label: "Partial AUC to FPR {k}"
    definition: "The area under the ROC curve up to this false positive rate, standardised so that chance is 0.5 and a perfect model 1 (McClish)."
  "partial_auc_raw_{k}":
    label: "Raw partial AUC to FPR {k}"
    definition: "The area under the ROC curve up to this false positive rate. It is at most {k}."
  "net_benefit_{k}":
    label: "Net benefit at risk {k}"
    definition: "TP / n - FP / n × t / (1 - t), when all with a risk of at least t = {k} are treated."
  "interventions_avoided_{k}":
    label: "Interventions avoided at risk {k}"
    definition: "For each sample: the net benefit minus that of treating all, times (1 - t) / t, with t = {k}."
