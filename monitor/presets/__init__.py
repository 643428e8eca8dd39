"""A preset is all that differs between kinds of data: its defaults, its checks, its scorer and its watches."""
