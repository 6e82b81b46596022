"""Importing this refuses, with the command that installs it, unless matplotlib is there."""

from dmsql_udfs.runtime.extras import require

require("matplotlib", extra="plot")
