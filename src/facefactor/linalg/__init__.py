"""Arrays in, arrays out: the maths that the estimators and the recognisers share."""
