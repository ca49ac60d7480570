# What the checks noticed. {count} and the other fields come from the finding.

# Any task
bootstrap_bias: "Resampling moves {metric} by {bias} on average, {errors} times its standard error. The value depends on the size of the test set: its interval is for other test sets of this size, and a much larger one may score outside it."
categories_renamed: "`classes` names categories differently from the truth file, and they were matched by id: {labels}."
classes_absent: "Classes that occur in neither truth nor predictions are outside the means over classes: {classes}."
departures: "This run departs from the standard in: {settings}. Its numbers cannot be compared with published ones."
excluded: "Left out for lack of a label or a prediction: {count} of {total} samples ({ids})."
few_groups: "The number of groups is {count}. With fewer than {limit}, intervals tend to be too narrow."
label_case: "Labels were matched to classes despite their letter case: {labels}."
label_map_unused: "Entries in the `label_map` of `{side}` that match no label, and had no effect: {labels}."
label_twins: "Labels that differ only by letter case, width, spacing or a full stop are scored as separate classes: {labels}. If they are one class, merge them with `label_map`."
metadata_by_position: "The truth has no ids, so the rows of `metadata` were paired with it by position."
metadata_missing: "Scored samples with no row in `metadata`: {count}."
names_or_values: "The labels of the predictions fit both as class names and as class values. They were read as values: {labels}. If they are names, list the names under this source's `classes`."
numbering: "The class numbers look wrong. Labels agree with the truth {now} of the time, and would agree {then} of the time with `{line}` on this source. The guess was not applied."
small_slices: "Slices with fewer than {limit} samples or images (groups, if set) have unreliable values and intervals: {slices}."
small_support: "Classes found in fewer than {limit} samples or images (groups, if set) have unreliable values and intervals: {classes}."
without_truth: "Predictions with no truth were left out: {count} ({ids})."
