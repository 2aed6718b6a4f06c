# Database clients. A plain query of a local database is a read; one on another host asks.

sqlite3:
  does: long-flags sees-system
  flags: -readonly -header -noheader -column -csv -json -line -list -table -box -markdown -batch -bail -separator= -nullvalue= -cmd=sql
  operands: database sql
  info: -version
  examples:
    harmless: [sqlite3 app.db .tables, "sqlite3 -header app.db 'select count(*) from t where a = \"b\"'"]
    update: ["sqlite3 app.db 'update t set a = 1'", "echo 'insert into t values (1)' | sqlite3 app.db"]
    delete: ["sqlite3 app.db 'select 1; drop table t'"]
    exec: ["sqlite3 app.db '.shell id'", "sqlite3 app.db \"select writefile('a', 'b')\"", sqlite3 app.db < a.sql]
    secrets: [sqlite3 ~/.local/share/cube/audit.db .dump]

psql:
  does: outside
  flags: -AtqxXlwH -UpFP= -d=local -h=host -c=sql --command=sql --dbname=local --username= --port= --host=host --csv --list --tuples-only --no-align
  operands: local
  info: -V
  when: {-f=read --file=read: exec}
  examples:
    harmless: ["psql -d app -c 'select id from users limit 5'", "psql -h localhost -c '\\dt'", psql -l]
    read: ["psql -h db.example.com -c 'select 1'"]
    exec: ["psql -c 'select pg_terminate_backend(1)'", "psql -c '\\! id'", psql -f a.sql]
    delete: ["psql -c 'DROP TABLE users'", "psql -c 'with d as (delete from t returning *) select * from d'"]

mysql mariadb:
  does: outside
  flags: -NBstE -uPD= -p? -h=host -e=sql --execute=sql --user= --host=host --port= --database= --batch --table
  operands: text
  info: -V
  examples: {harmless: ["mysql -u root -e 'show tables' app"], update: ["mysql -e \"select 1 into outfile 'a'\""], delete: ["mysql -e 'drop database a'"]}

redis-cli valkey-cli:
  flags: -pn= -h=host --raw
  commands:
    ping PING info INFO dbsize DBSIZE keys KEYS scan SCAN type TYPE ttl TTL exists EXISTS llen LLEN: {operands: text}
    get GET mget MGET hget HGET hgetall HGETALL lrange LRANGE smembers SMEMBERS: {does: private, flags: any}
    set SET hset HSET expire EXPIRE lpush LPUSH: update
    del DEL unlink UNLINK flushall FLUSHALL flushdb FLUSHDB: delete
  # What follows a command goes to the server, `--help` too.
  does: exec no-help outside
  info: --help --version -v
  examples: {harmless: [redis-cli ping, redis-cli --version], delete: [redis-cli FLUSHALL, redis-cli del --help]}

pg_isready:
  does: outside
  flags: -q -pUt= -d=local -h=host
  examples: {harmless: [pg_isready -h localhost]}

pg_dump pg_dumpall mysqldump:
  does: private outside
  flags: any -f=write --file=write --result-file=write
  examples: {read: [pg_dump app], create: [pg_dump app > a.sql]}

createdb createuser mongodump:
  does: create outside
  examples: {create: [createdb app]}

dropdb dropuser:
  does: delete outside
  examples: {delete: [dropdb app]}

mongosh mongo duckdb clickhouse-client cqlsh sqlcmd bq pg_restore mongorestore pg_ctl mysqladmin:
  does: exec outside
  examples: {harmless: [mongosh --version], exec: ["mongosh --eval 'db.a.find()'"]}

alembic flyway dbmate diesel sqlx:
  does: exec
  groups: migrate db database
  commands: {reset drop clean: delete}
  examples: {exec: [alembic upgrade head], delete: [sqlx database drop]}

# It loads `prisma.config.ts` even to print its version.
prisma:
  does: exec no-help
  groups: migrate db
  commands: {reset: delete}
  examples: {exec: [prisma --version], delete: [prisma migrate reset]}
