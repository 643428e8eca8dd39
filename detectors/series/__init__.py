"""The series detector, a stage a file: cadence, counters, baseline, symptoms, peaks."""
