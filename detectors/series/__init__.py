"""The series detector, a stage a file, in the order in which `detector.py` runs them."""
