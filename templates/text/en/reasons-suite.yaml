not_in_every_run: not every run has this value
runs_alike: every run has the same value, so the runs cannot show the uncertainty
not_in_baseline_run: the baseline's run folder does not hold this value
baseline_run_unpaired: the baseline's run has other labels, or did not store what this test needs
