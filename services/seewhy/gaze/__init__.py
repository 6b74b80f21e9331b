"""Eye-movement analysis with hidden Markov models (EMHMM). See docs/gaze-library.md."""
