BEGIN TRANSACTION;
CREATE TABLE notes (kind TEXT, key TEXT, expires_at REAL, value BLOB, UNIQUE (kind, key));
INSERT INTO "notes" VALUES('looks','systems',4951800000.0,'2');
CREATE TABLE replies (
    fingerprint TEXT, repeat INTEGER, input TEXT, created_at REAL, expires_at REAL,
    final INTEGER, tries INTEGER, content BLOB);
INSERT INTO "replies" VALUES('fingerprint',0,'answered',1798200000.0,4951800000.0,1,1,'[{"label":"yes"},null,412.5,10,2,0.001]');
INSERT INTO "replies" VALUES('fingerprint',0,'failed',1798200000.0,4951800000.0,0,1,'[null,["timeout","no answer",false,""],null,null,null,null]');
CREATE INDEX replies_by_system ON replies (fingerprint, repeat);
COMMIT;
PRAGMA user_version = 1;
