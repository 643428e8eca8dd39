"""Series and their watches: time buckets, silence, and limits that a forecast crosses."""
