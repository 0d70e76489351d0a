"""What the estimators of a weighted average share: the question, its checks, and the sandwich."""
