import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Prints what pgJDBC makes of the shop, a fact a line. Takes a URL and a password. */
public class Probe {
    public static void main(String[] args) throws Exception {
        try (Connection c = DriverManager.getConnection(args[0], "dmsql", args[1])) {
            DatabaseMetaData m = c.getMetaData();
            print("schemas", m.getSchemas(), "TABLE_SCHEM");
            String[] kinds = {"TABLE", "VIEW"};
            print("tables", m.getTables(null, "main", "%", kinds), "TABLE_NAME", "TABLE_TYPE");
            for (String table : List.of("orders", "endless")) {
                print(table, m.getColumns(null, "main", table, "%"), "COLUMN_NAME", "TYPE_NAME");
            }
            print("total", m.getColumns(null, null, "orders", "total"),
                "COLUMN_SIZE", "DECIMAL_DIGITS", "REMARKS");
            print("keys", m.getPrimaryKeys(null, "main", "orders"), "COLUMN_NAME", "KEY_SEQ");
            print("references", m.getImportedKeys(null, "main", "orders"),
                "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME");
            print("indexes", m.getIndexInfo(null, "main", "orders", false, true), "COLUMN_NAME");
            print("functions", m.getFunctions(null, "main", "%"), "FUNCTION_NAME");
            System.out.println("types " + m.getTypeInfo().next());
            System.out.println("keywords " + m.getSQLKeywords().contains("qualify"));
            System.out.println("isolation " + c.getTransactionIsolation());

            PreparedStatement p = c.prepareStatement(
                "SELECT total * ? AS total, tags, placed::DATE > ? AS late FROM orders"
                    + " WHERE id = ? AND placed > ?");
            // After five runs the driver prepares the statement and asks for binary.
            for (int run = 0; run < 7; run++) {
                p.setBigDecimal(1, new BigDecimal("1.10"));
                p.setDate(2, java.sql.Date.valueOf("2020-01-01"));
                p.setLong(3, 10);
                p.setTimestamp(4, Timestamp.valueOf("2020-01-01 00:00:00"));
                ResultSet r = p.executeQuery();
                r.next();
                System.out.println("run" + run + " " + r.getBigDecimal(1) + " "
                    + Arrays.toString((Object[]) r.getArray(2).getArray()) + " " + r.getBoolean(3));
            }
            print("clock", c.createStatement().executeQuery(
                "SELECT strftime(placed, '%H:%M') AS clock FROM orders"), "clock");
            print("mined", c.createStatement().executeQuery("FROM degrees ORDER BY 1"), "degree");

            c.setAutoCommit(false);
            Statement paged = c.createStatement();
            paged.setFetchSize(10000);
            int count = 0;
            for (ResultSet r = paged.executeQuery("SELECT * FROM range(30000)"); r.next(); ) {
                if (count++ == 5) c.createStatement().executeQuery("SELECT 1").close();
            }
            c.commit();
            System.out.println("paged " + count);
        }
    }

    static void print(String name, ResultSet rows, String... columns) throws SQLException {
        StringJoiner all = new StringJoiner(", ");
        while (rows.next()) {
            StringJoiner row = new StringJoiner(":");
            for (String column : columns) row.add(rows.getString(column));
            all.add(row.toString());
        }
        System.out.println(name + " " + all);
    }
}
