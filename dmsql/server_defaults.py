"""The defaults of `dmsql serve`, which its help shows without loading the server."""

HOST = "127.0.0.1"
PORT = 5432
MAX_CONNECTIONS = 100
MAX_MESSAGE_MB = 64
QUERY_TIMEOUT = 600
