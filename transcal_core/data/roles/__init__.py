"""Which columns of a table hold the scores, the labels, the features and the rest."""
