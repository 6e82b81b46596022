"""PostgreSQL's system catalog, as views over DuckDB's.

DuckDB's own `pg_catalog` can't be added to, and lacks much that drivers ask for. So ours lives in
the schema `dmsql.postgres`, and `translate` points a driver's queries at it.
"""

from dmsql.server.catalog.schema import install_catalog, share_settings
from dmsql.server.catalog.translation import is_read_by, translate

__all__ = ["install_catalog", "is_read_by", "share_settings", "translate"]
