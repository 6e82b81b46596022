-- The columns are those of PostgreSQL 14 that drivers read. A name that starts with _ is a helper.

CREATE VIEW _schemas AS
    SELECT oid, if(database_name = 'temp', 'pg_temp_1', schema_name) AS name, comment,
        database_name = 'temp' OR list_contains(current_schemas(true), schema_name) AS visible
    FROM duckdb_schemas() WHERE database_name NOT IN ('system', 'dmsql');

CREATE VIEW _columns AS
    SELECT *, __dmsql_pg_type(data_type) AS type_oid,
        __dmsql_pg_modifier(data_type)::INTEGER AS modifier
    FROM duckdb_columns() WHERE NOT internal AND database_name NOT IN ('system', 'dmsql');

-- DuckDB gives a constraint no OID, so one is made from its table's.
CREATE VIEW _constraints AS
    SELECT *,
        1000000000 + table_oid * 256
            + row_number() OVER (PARTITION BY table_oid ORDER BY constraint_index ASC) AS oid,
        lower(constraint_type[1]) AS kind,
        list_transform(constraint_column_indexes, lambda i: (i + 1)::SMALLINT) AS numbers
    FROM duckdb_constraints() WHERE constraint_type <> 'NOT NULL' AND database_name <> 'dmsql';

CREATE VIEW _column_names AS
    SELECT table_oid, schema_oid, table_name,
        list(lower(column_name) ORDER BY column_index ASC) AS names
    FROM duckdb_columns() WHERE NOT internal GROUP BY ALL;

-- In an index's numbers, 0 stands for an expression.
CREATE VIEW _indexes AS
    SELECT oid, constraint_name AS name, schema_oid, schema_name, table_oid, table_name,
        true AS is_unique, kind = 'p' AS is_primary, constraint_column_names AS parts, numbers
    FROM _constraints WHERE kind IN ('p', 'u')
    UNION ALL
    SELECT index_oid, index_name, i.schema_oid, schema_name, table_oid, i.table_name,
        is_unique, false, list_transform(expressions::VARCHAR[], lambda e: trim(e, '"')) AS parts,
        list_transform(parts, lambda e: coalesce(list_position(names, lower(e)), 0)::SMALLINT)
    FROM duckdb_indexes() i JOIN _column_names USING (table_oid);

CREATE VIEW _relations AS
    SELECT table_oid AS oid, table_name AS name, schema_oid, 'r' AS kind, temporary, comment,
        column_count, estimated_size AS size, check_constraint_count AS checks
    FROM duckdb_tables() WHERE database_name <> 'dmsql'
    UNION ALL
    SELECT view_oid, view_name, schema_oid, 'v', temporary, comment, column_count, -1, 0
    FROM duckdb_views() WHERE NOT internal AND database_name <> 'dmsql'
    UNION ALL
    SELECT sequence_oid, sequence_name, schema_oid, 'S', temporary, comment, 0, 1, 0
    FROM duckdb_sequences()
    UNION ALL
    SELECT oid, name, schema_oid, 'i', false, NULL, len(parts), 0, 0 FROM _indexes;

CREATE VIEW pg_namespace AS
    SELECT oid, name AS nspname, 10 AS nspowner, NULL::VARCHAR[] AS nspacl
    FROM (SELECT oid, name FROM _schemas
        UNION ALL VALUES (11, 'pg_catalog'), (12, 'information_schema'));

-- psql lists foreign keys only for a table with triggers, which is how PostgreSQL enforces them.
CREATE VIEW pg_class AS
    SELECT oid, name AS relname, schema_oid AS relnamespace, 0 AS reltype, 0 AS reloftype,
        10 AS relowner, CASE kind WHEN 'r' THEN 2 WHEN 'i' THEN 403 ELSE 0 END AS relam,
        0 AS relfilenode, 0 AS reltablespace, 0 AS relpages, size::FLOAT AS reltuples,
        0 AS relallvisible, 0 AS reltoastrelid, kind = 'r' AS relhasindex, false AS relisshared,
        if(temporary, 't', 'p') AS relpersistence, kind AS relkind,
        column_count::SMALLINT AS relnatts, checks::SMALLINT AS relchecks,
        false AS relhasrules, kind = 'r' AS relhastriggers, false AS relhassubclass,
        false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated,
        'd' AS relreplident, false AS relispartition, NULL::VARCHAR[] AS relacl,
        NULL::VARCHAR[] AS reloptions, NULL::VARCHAR AS relpartbound
    FROM _relations;

CREATE VIEW pg_type AS
    SELECT oid::BIGINT AS oid, name AS typname, 11 AS typnamespace, 10 AS typowner,
        size::SMALLINT AS typlen, size BETWEEN 1 AND 8 AS typbyval, 'b' AS typtype,
        category AS typcategory, false AS typispreferred, true AS typisdefined, ',' AS typdelim,
        0 AS typrelid, element AS typelem, array_oid AS typarray,
        if(element > 0, 'array_in', name || 'in') AS typinput,
        if(element > 0, 'array_out', name || 'out') AS typoutput,
        if(element > 0, 'array_recv', name || 'recv') AS typreceive,
        if(element > 0, 'array_send', name || 'send') AS typsend,
        'i' AS typalign, 'p' AS typstorage, false AS typnotnull, 0 AS typbasetype,
        -1 AS typtypmod, 0 AS typndims, 0 AS typcollation, NULL::VARCHAR AS typdefaultbin,
        NULL::VARCHAR AS typdefault, NULL::VARCHAR[] AS typacl
    FROM _types;

CREATE VIEW pg_attribute AS
    WITH own AS (
        SELECT table_oid, column_name, column_index, type_oid, modifier,
            NOT is_nullable AS not_null, column_default IS NOT NULL AS has_default
        FROM _columns
    ), indexed AS (
        SELECT oid, table_oid, unnest(parts) AS part, unnest(numbers) AS number,
            generate_subscripts(parts, 1) AS place
        FROM _indexes
    )
    SELECT table_oid AS attrelid, column_name AS attname, type_oid AS atttypid,
        -1 AS attstattarget, t.size::SMALLINT AS attlen, column_index::SMALLINT AS attnum,
        (t.element > 0)::INTEGER AS attndims, modifier AS atttypmod, 'p' AS attstorage,
        '' AS attcompression, not_null AS attnotnull, has_default AS atthasdef,
        false AS atthasmissing, '' AS attidentity, '' AS attgenerated, false AS attisdropped,
        true AS attislocal, 0 AS attinhcount, 0 AS attcollation, NULL::VARCHAR[] AS attacl,
        NULL::VARCHAR[] AS attoptions, NULL::VARCHAR[] AS attfdwoptions
    FROM (
        FROM own
        UNION ALL
        SELECT i.oid, part, place, coalesce(type_oid, 25), coalesce(modifier, -1), false, false
        FROM indexed i LEFT JOIN own ON own.table_oid = i.table_oid AND column_index = number
    ) JOIN _types t ON t.oid = type_oid;

CREATE VIEW pg_attrdef AS
    SELECT 0 AS oid, table_oid AS adrelid, column_index::SMALLINT AS adnum, column_default AS adbin
    FROM duckdb_columns() WHERE column_default IS NOT NULL;

CREATE VIEW pg_constraint AS
    WITH found AS (
        SELECT c.*, target.table_oid AS target_oid,
            list_transform(referenced_column_names,
                lambda name: list_position(target.names, lower(name))::SMALLINT) AS target_numbers
        FROM _constraints c LEFT JOIN _column_names target
            ON target.schema_oid = c.schema_oid
            AND lower(target.table_name) = lower(c.referenced_table)
    )
    SELECT oid, constraint_name AS conname, schema_oid AS connamespace, kind AS contype,
        false AS condeferrable, false AS condeferred, true AS convalidated, table_oid AS conrelid,
        0 AS contypid,
        CASE WHEN kind IN ('p', 'u') THEN oid ELSE coalesce((
            SELECT min(k.oid) FROM _constraints k
            WHERE k.table_oid = target_oid AND k.kind IN ('p', 'u') AND k.numbers = target_numbers
        ), 0) END AS conindid,
        0 AS conparentid, coalesce(target_oid, 0) AS confrelid,
        if(kind = 'f', 'a', ' ') AS confupdtype, if(kind = 'f', 'a', ' ') AS confdeltype,
        if(kind = 'f', 's', ' ') AS confmatchtype, true AS conislocal, 0 AS coninhcount,
        false AS connoinherit, numbers AS conkey, if(kind = 'f', target_numbers, NULL) AS confkey,
        expression AS conbin
    FROM found;

CREATE VIEW pg_index AS
    SELECT oid AS indexrelid, table_oid AS indrelid, len(parts)::SMALLINT AS indnatts,
        indnatts AS indnkeyatts, is_unique AS indisunique, is_primary AS indisprimary,
        false AS indisexclusion, true AS indimmediate, false AS indisclustered, true AS indisvalid,
        true AS indisready, true AS indislive, false AS indisreplident, numbers AS indkey,
        list_transform(numbers, lambda n: 0) AS indcollation, indcollation AS indclass,
        indcollation AS indoption,
        if(list_contains(numbers, 0), array_to_string(parts, ', '), NULL) AS indexprs,
        NULL::VARCHAR AS indpred
    FROM _indexes;

CREATE VIEW pg_description AS
    FROM (
        SELECT oid AS objoid, 1259 AS classoid, 0 AS objsubid, comment AS description
        FROM _relations
        UNION ALL SELECT table_oid, 1259, column_index, comment FROM duckdb_columns()
        UNION ALL SELECT oid, 2615, 0, comment FROM _schemas
    ) WHERE description IS NOT NULL;

CREATE VIEW pg_database AS
    SELECT database_oid AS oid, database_name AS datname, 10 AS datdba, 6 AS encoding,
        'C' AS datcollate, 'C' AS datctype, false AS datistemplate, true AS datallowconn,
        -1 AS datconnlimit, 0 AS datlastsysoid, 0 AS dattablespace, NULL::VARCHAR[] AS datacl
    FROM duckdb_databases() WHERE NOT internal AND database_name <> 'dmsql';

CREATE VIEW pg_roles AS
    SELECT 10 AS oid, 'dmsql' AS rolname, false AS rolsuper, true AS rolinherit,
        false AS rolcreaterole, false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication,
        -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls;

CREATE VIEW pg_user AS
    SELECT 'dmsql' AS usename, 10 AS usesysid, false AS usecreatedb, false AS usesuper;

CREATE VIEW pg_am (oid, amname, amtype) AS VALUES (2, 'heap', 't'), (403, 'btree', 'i');

CREATE VIEW pg_settings AS
    SELECT unnest(map_keys(getvariable('__dmsql_settings')::MAP(VARCHAR, VARCHAR))) AS name,
        unnest(map_values(getvariable('__dmsql_settings')::MAP(VARCHAR, VARCHAR))) AS setting;

CREATE VIEW pg_tables AS
    SELECT s.name AS schemaname, r.name AS tablename, 'dmsql' AS tableowner,
        NULL::VARCHAR AS "tablespace", r.oid IN (SELECT table_oid FROM _indexes) AS hasindexes,
        false AS hasrules, false AS hastriggers, false AS rowsecurity
    FROM _relations r JOIN _schemas s ON s.oid = schema_oid WHERE kind = 'r';

CREATE VIEW _view_queries AS
    SELECT view_oid, schema_oid, view_name,
        regexp_replace(sql, '^CREATE (?:[^"]|"[^"]*")*? AS ', '') AS definition
    FROM duckdb_views() WHERE NOT internal;

CREATE VIEW pg_views AS
    SELECT name AS schemaname, view_name AS viewname, 'dmsql' AS viewowner, definition
    FROM _view_queries JOIN _schemas ON oid = schema_oid;

CREATE VIEW pg_sequence AS
    SELECT sequence_oid AS seqrelid, 20 AS seqtypid, start_value AS seqstart,
        increment_by AS seqincrement, max_value AS seqmax, min_value AS seqmin, 1 AS seqcache,
        cycle AS seqcycle
    FROM duckdb_sequences();

-- The standard views, where DuckDB's show its own type names or internal catalogs.

CREATE VIEW information_schema_schemata AS
    SELECT current_database() AS catalog_name, nspname AS schema_name, 'dmsql' AS schema_owner
    FROM pg_namespace;

CREATE VIEW information_schema_tables AS
    FROM system.information_schema.tables WHERE table_catalog <> 'dmsql';

CREATE VIEW information_schema_views AS
    FROM system.information_schema.views
    WHERE (table_catalog, table_schema, table_name) IN (
        SELECT (table_catalog, table_schema, table_name) FROM information_schema_tables);

CREATE VIEW information_schema_columns AS
    SELECT c.* REPLACE (
        if(t.element > 0, 'ARRAY', t.sql_name) AS data_type, c.table_catalog AS udt_catalog,
        'pg_catalog' AS udt_schema, t.name AS udt_name)
    FROM system.information_schema.columns c JOIN _types t ON t.oid = __dmsql_pg_type(c.data_type)
    WHERE table_catalog <> 'dmsql' ORDER BY table_schema, table_name, ordinal_position;

-- What DuckDB has none of, or what isn't shown.

CREATE TABLE pg_auth_members (roleid BIGINT, member BIGINT);
CREATE TABLE pg_collation (oid BIGINT, collname TEXT, collnamespace BIGINT);
CREATE TABLE pg_depend (
    classid BIGINT, objid BIGINT, objsubid INT, refclassid BIGINT, refobjid BIGINT,
    refobjsubid INT, deptype TEXT);
CREATE TABLE pg_enum (oid BIGINT, enumtypid BIGINT, enumsortorder FLOAT, enumlabel TEXT);
CREATE TABLE pg_extension (oid BIGINT, extname TEXT, extnamespace BIGINT, extversion TEXT);
CREATE TABLE pg_foreign_table (ftrelid BIGINT, ftserver BIGINT, ftoptions TEXT[]);
CREATE TABLE pg_inherits (inhrelid BIGINT, inhparent BIGINT, inhseqno INT, inhdetachpending BOOL);
CREATE TABLE pg_matviews (schemaname TEXT, matviewname TEXT, matviewowner TEXT, definition TEXT);
CREATE TABLE pg_opclass (
    oid BIGINT, opcmethod BIGINT, opcname TEXT, opcnamespace BIGINT, opcdefault BOOL);
CREATE TABLE pg_policy (
    oid BIGINT, polname TEXT, polrelid BIGINT, polcmd TEXT, polpermissive BOOL, polroles BIGINT[],
    polqual TEXT, polwithcheck TEXT);
CREATE TABLE pg_proc (
    oid BIGINT, proname TEXT, pronamespace BIGINT, proowner BIGINT, prokind TEXT, proretset BOOL,
    pronargs SMALLINT, prorettype BIGINT, proargtypes BIGINT[], proallargtypes BIGINT[],
    proargmodes TEXT[], proargnames TEXT[]);
CREATE TABLE pg_publication (oid BIGINT, pubname TEXT, puballtables BOOL);
CREATE TABLE pg_publication_rel (oid BIGINT, prpubid BIGINT, prrelid BIGINT);
CREATE TABLE pg_range (rngtypid BIGINT, rngsubtype BIGINT, rngmultitypid BIGINT);
CREATE TABLE pg_rewrite (oid BIGINT, rulename TEXT, ev_class BIGINT, ev_enabled TEXT);
CREATE TABLE pg_statistic_ext (
    oid BIGINT, stxrelid BIGINT, stxname TEXT, stxnamespace BIGINT, stxstattarget INT,
    stxkeys SMALLINT[], stxkind TEXT[]);
CREATE TABLE pg_tablespace (oid BIGINT, spcname TEXT, spcowner BIGINT);
CREATE TABLE pg_trigger (
    oid BIGINT, tgrelid BIGINT, tgparentid BIGINT, tgname TEXT, tgfoid BIGINT, tgenabled TEXT,
    tgisinternal BOOL, tgconstrrelid BIGINT, tgconstraint BIGINT);
