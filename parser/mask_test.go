package parser

import (
	"fmt"
	"strings"
	"testing"
)

func TestMaskHidesSecrets(t *testing.T) {
	for _, sql := range []string{
		"CREATE USER u IDENTIFIED BY 'SECRET'",
		"ALTER USER u ADD IDENTIFIED WITH sha256_hash BY 'SECRET' SALT 'SECRET', bcrypt_password BY $$SECRET$$",
		"create user u identified /* how */ by -- it's new\n ‘SECRET’",
		`CREATE USER u IDENTIFIED BY "SECRET"`,
		"CREATE USER u IDENTIFIED BY 'a\\'; SECRET'",
		"CREATE USER u IDENTIFIED BY 'SECRET",
		"-- don't run\n-- CREATE USER u IDENTIFIED\n--   BY 'SECRET';",
		"/* CREATE USER u IDENTIFIED BY 'SECRET' */",
		"can't reach http://h:8123 for CREATE USER u\nIDENTIFIED BY 'SECRET'",
		"CREATE NAMED COLLECTION c AS anything = 'SECRET'",
		"CREATE TABLE t ENGINE = MySQL('h:3306', 'd', 't', 'u', 'SECRET')",
		"CREATE DATABASE d ENGINE = MaterializedPostgreSQL('h', 'd', 'u', 'SECRET')",
		"CREATE TABLE t ENGINE = S3Queue('https://b/k', 'SECRET', 'SECRET', 'CSV')",
		"CREATE TABLE t ENGINE = AzureBlobStorage('AccountName=a;AccountKey=SECRET', 'c')",
		"CREATE TABLE t ENGINE = MongoDB('mongodb://u:SE@SECRET@h/d', 'c')",
		"CREATE TABLE t ENGINE = JDBC('jdbc:mysql://h/?user=u&password=SECRET', 'd', 't')",
		"CREATE TABLE t ENGINE = Kafka SETTINGS kafka_sasl_password = 'SECRET', nats_token='SECRET', `aws_secret_access_key` = 'SECRET'",
		"CREATE TABLE t ENGINE = RabbitMQ SETTINGS rabbitmq_address = 'amqp://u:SECRET@h'",
		"CREATE TABLE t SETTINGS disk = disk(type = encrypted, key = 'SECRET', access_key_id = 'SECRET')",
		"CREATE DICTIONARY d SOURCE(CLICKHOUSE(USER 'u' PASSWORD 'SECRET'))",
		"CREATE DICTIONARY d SOURCE(MYSQL(USER u PASSWORD SECRET))",
		"CREATE DICTIONARY d SOURCE(HTTP(url 'u' headers(header(name 'X' value 'SECRET'))))",
		"CREATE DICTIONARY d SOURCE(ODBC(connection_string 'DSN=d;PWD=SECRET'))",
		"INSERT INTO t SELECT * FROM remoteSecure('h', d.t, 'u', 'SECRET')",
		"SELECT * FROM postgresql(creds, password = 'SECRET'), mysql(creds, 'SECRET')",
		"SELECT * FROM icebergS3Cluster('k', 'u', 'SECRET'), url('https://h/?X-Amz-Signature=SECRET')",
		"SELECT * FROM url('u', headers('Authorization' = 'Bearer SECRET'))",
		"BACKUP TABLE t TO S3('https://b/k', 'SECRET', 'SECRET') SETTINGS password = 'SECRET'",
		"ALTER TABLE t UPDATE c = encrypt(mode, c, 'SECRET'), password_hash = 'SECRET' WHERE 1",
		`INSERT INTO t VALUES ('{"password": "SECRET"}')`,
	} {
		got := Mask(sql)
		if strings.Contains(got, "SECRET") || len(got) != len(sql) || strings.Count(got, "\n") != strings.Count(sql, "\n") || got[:6] != sql[:6] {
			t.Errorf("%s\n got %s", sql, got)
		}
	}
}

func TestMaskSparesTheRest(t *testing.T) {
	for _, sql := range []string{
		"ALTER TABLE t DELETE WHERE (key = 'a' AND token_type = 'b') OR token_id = 'c' OR password_changed = '2025-01-01'",
		"ALTER TABLE t DELETE WHERE tokens = 'a' AND api_key_id = 'b' AND hasToken(s, 'c') AND remote_addr = 'd' AND token=5",
		"ALTER TABLE t COMMENT COLUMN password 'salted', ADD COLUMN secret String DEFAULT 'none'",
		"ALTER TABLE t ADD INDEX i s TYPE text(tokenizer = 'ngrams')",
		"-- rows are identified by id\nALTER TABLE t ON CLUSTER 'k' DELETE WHERE id = 'a'",
		"CREATE TABLE t ENGINE = ReplicatedMergeTree('/t/{shard}', '{replica}') COMMENT 'see https://h:8123/a'",
		"CREATE USER u IDENTIFIED BY '${PASSWORD}'; SELECT 'a' FROM s3('https://b/k') WHERE b = 'c'",
	} {
		if got := Mask(sql); got != sql {
			t.Errorf("%s\n got %s", sql, got)
		}
	}
}

func TestAQuoteInsideASecret(t *testing.T) {
	for _, password := range []string{"it's S3cr3tpw", "it'S3cr3tpw", "a' S3cr3tpw", "a'!S3cr3tpw", "it's Bob's S3cr3tpw", "a',S3cr3tpw"} {
		for _, form := range []string{"CREATE USER u IDENTIFIED BY '%s';\nSELECT 'kept'", "CREATE TABLE t (a Int8) ENGINE = MySQL('h', 'd', 't', 'u', '%s');\nSELECT 'kept'"} {
			sql := fmt.Sprintf(form, password)
			if got := Mask(sql); strings.Contains(got, "S3cr3t") || !strings.Contains(got, "kept") {
				t.Errorf("%s is masked as %s", sql, got)
			}
			for _, st := range ParseSQL(sql).Statements {
				if st.Fault != nil && strings.Contains(st.Fault.Message, "S3cr3t") {
					t.Errorf("%s: %s", sql, st.Fault.Message)
				}
			}
		}
	}
	const sound = "CREATE USER u IDENTIFIED BY 'pw' HOST IP '::1' -- it's ours"
	if got := Mask(sound); !strings.Contains(got, "'**' HOST IP '***' -- it's ours") {
		t.Error(got)
	}
}
