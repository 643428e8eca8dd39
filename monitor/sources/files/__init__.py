"""Files of any format, as history to replay."""
