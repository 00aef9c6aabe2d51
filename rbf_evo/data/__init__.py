"""The caller's rows: checked, set aside if grossly wrong, and split into folds."""
