-- Each look-up builds a map in an uncorrelated subquery. In a correlated one, the caller's `oid`
-- could be taken for the subquery's own.

CREATE MACRO quote_ident(name) AS
    CASE WHEN regexp_full_match(name, '[a-z_][a-z0-9_]*') AND NOT list_contains(
        (SELECT list(keyword_name) FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'),
        name)
    THEN name ELSE '"' || replace(name, '"', '""') || '"' END;

CREATE VIEW _relation_names AS
    SELECT r.oid AS relation, dmsql.postgres.quote_ident(r.name) AS bare, visible,
        dmsql.postgres.quote_ident(s.name) || '.' || dmsql.postgres.quote_ident(r.name) AS qualified
    FROM _relations r JOIN _schemas s ON s.oid = schema_oid;

CREATE VIEW _index_definitions AS
    SELECT oid AS relation, any_value(parts) AS all_parts,
        format('CREATE {}INDEX {} ON {}.{} USING btree ({})',
            if(is_unique, 'UNIQUE ', ''), dmsql.postgres.quote_ident(name),
            dmsql.postgres.quote_ident(schema_name), dmsql.postgres.quote_ident(table_name),
            string_agg(if(number > 0, dmsql.postgres.quote_ident(part), part), ', '
                ORDER BY place ASC)) AS definition
    FROM (
        SELECT *, unnest(parts) AS part, unnest(numbers) AS number,
            generate_subscripts(parts, 1) AS place
        FROM _indexes
    ) GROUP BY oid, is_unique, name, schema_name, table_name;

CREATE VIEW pg_indexes AS
    SELECT schema_name AS schemaname, table_name AS tablename, name AS indexname,
        NULL::VARCHAR AS "tablespace", definition AS indexdef
    FROM _indexes JOIN _index_definitions ON relation = oid;

CREATE MACRO to_regclass(wanted) AS coalesce(
    TRY_CAST(wanted AS BIGINT),
    MAP {
        'pg_type': 1247, 'pg_proc': 1255, 'pg_class': 1259, 'pg_constraint': 2606,
        'pg_namespace': 2615, 'pg_trigger': 2620
    }[replace(wanted::VARCHAR, 'pg_catalog.', '')],
    (
        SELECT map(list(spelling), list(found)) FROM (
            SELECT lower(replace(written, '"', '')) AS spelling, max(relation) AS found
            FROM dmsql.postgres._relation_names,
                unnest([qualified, if(visible, bare, qualified)]) AS _(written)
            GROUP BY ALL)
    )[lower(replace(wanted::VARCHAR, '"', ''))]);

CREATE MACRO to_regtype(wanted) AS (
    SELECT map(list(spelling), list(number)) FROM (
        SELECT unnest(list_distinct([name, sql_name])) AS spelling, oid AS number
        FROM dmsql.postgres._types)
)[replace(lower(wanted), 'pg_catalog.', '')];

CREATE MACRO to_regnamespace(wanted) AS
    (SELECT map(list(nspname), list(oid)) FROM dmsql.postgres.pg_namespace)[trim(wanted, '"')];

CREATE MACRO regclass_name(wanted) AS (
    SELECT map(list(relation), list(if(visible, bare, qualified)))
    FROM dmsql.postgres._relation_names
)[wanted::BIGINT];

CREATE MACRO regtype_name(wanted) AS
    (SELECT map(list(oid), list(sql_name)) FROM dmsql.postgres._types)[wanted::INTEGER];

CREATE MACRO regnamespace_name(wanted) AS
    (SELECT map(list(oid), list(nspname)) FROM dmsql.postgres.pg_namespace)[wanted::BIGINT];

CREATE MACRO format_type(wanted, modifier) AS
    CASE WHEN wanted::INTEGER IN (1700, 1231) AND modifier::INTEGER >= 4
    THEN format('numeric({},{}){}', (modifier::INTEGER - 4) >> 16, (modifier::INTEGER - 4) & 65535,
        if(wanted::INTEGER = 1231, '[]', ''))
    ELSE dmsql.postgres.regtype_name(wanted) END;

CREATE MACRO pg_table_is_visible(wanted) AS wanted::BIGINT IN (
    SELECT r.oid FROM dmsql.postgres._relations r
    JOIN dmsql.postgres._schemas s ON s.oid = r.schema_oid WHERE s.visible);

CREATE MACRO pg_get_constraintdef(wanted, pretty := false) AS (
    SELECT map(list(oid), list(regexp_replace(constraint_text, '^([A-Z ]*[A-Z])\(', '\1 (')))
    FROM dmsql.postgres._constraints
)[wanted::BIGINT];

CREATE MACRO pg_get_indexdef(wanted, part_number := 0, pretty := false) AS (
    SELECT map(list(relation), list(list_prepend(definition, all_parts)))
    FROM dmsql.postgres._index_definitions
)[wanted::BIGINT][part_number::INTEGER + 1];

CREATE MACRO pg_get_viewdef(wanted, pretty := false) AS (
    SELECT map(list(view_oid), list(definition)) FROM dmsql.postgres._view_queries
)[dmsql.postgres.to_regclass(wanted)];

CREATE MACRO col_description(wanted, column_number) AS (
    SELECT map(list([objoid, objsubid]), list(description)) FROM dmsql.postgres.pg_description
)[[wanted::BIGINT, column_number::BIGINT]];

CREATE MACRO obj_description(wanted, catalog_name := NULL) AS
    dmsql.postgres.col_description(wanted, 0);

CREATE MACRO _pg_expandarray(items) AS
    unnest(list_transform(items, lambda item, place: {'x': item, 'n': place::INTEGER}));

CREATE MACRO session_setting(name) AS coalesce(
    CAST(getvariable('__dmsql_settings') AS MAP(VARCHAR, VARCHAR))[lower(name)],
    error('unrecognized configuration parameter ' || name));

-- Drivers use this only to turn off a compiler that DuckDB doesn't have.
CREATE MACRO set_config(name, setting, is_local) AS
    CASE WHEN name = 'jit' THEN 'off' ELSE error('set_config is not supported; use SET') END;

CREATE MACRO version() AS
    'PostgreSQL 14.0 (dmsql on DuckDB ' || system.main.version() || ')';
CREATE MACRO current_schemas(implicit) AS list_concat(
    if(implicit, ['pg_catalog'], []),
    list_filter(system.main.current_schemas(true), lambda name, place: name <> 'pg_catalog'
        AND list_position(system.main.current_schemas(true), name) = place));
CREATE MACRO array_lower(items, dimension) AS if(len(items) > 0, 1, NULL);
CREATE MACRO array_upper(items, dimension) AS nullif(len(items), 0);
CREATE MACRO pg_advisory_unlock_all() AS NULL::VARCHAR;
CREATE MACRO pg_backend_pid() AS current_connection_id()::INTEGER;
CREATE MACRO pg_client_encoding() AS 'UTF8';
CREATE MACRO pg_encoding_to_char(encoding) AS 'UTF8';
CREATE MACRO pg_get_expr(expression, relation, pretty := false) AS expression;
CREATE MACRO pg_get_function_arguments(wanted) AS NULL::VARCHAR;
CREATE MACRO pg_get_function_result(wanted) AS NULL::VARCHAR;
CREATE MACRO pg_get_keywords() AS TABLE SELECT keyword_name AS word FROM duckdb_keywords();
CREATE MACRO pg_get_ruledef(wanted, pretty := false) AS NULL::VARCHAR;
CREATE MACRO pg_get_serial_sequence(relation, column_name) AS NULL::VARCHAR;
CREATE MACRO pg_get_statisticsobjdef_columns(wanted) AS NULL::VARCHAR;
CREATE MACRO pg_get_triggerdef(wanted, pretty := false) AS NULL::VARCHAR;
CREATE MACRO pg_get_userbyid(wanted) AS 'dmsql';
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_partition_ancestors(wanted) AS NULL::BIGINT;
CREATE MACRO pg_partition_ancestors(wanted) AS TABLE
    SELECT NULL::BIGINT AS relid, 0 AS ordinality WHERE false;
CREATE MACRO pg_relation_is_publishable(wanted) AS false;
CREATE MACRO pg_table_size(wanted) AS NULL::BIGINT;
CREATE MACRO pg_total_relation_size(wanted) AS NULL::BIGINT;
