"""The algorithms behind dmsql: arrays in, arrays out, and no knowledge of SQL."""
