CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(2,20250424200609,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(3,20250515105448,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(4,20250624000000,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(5,20250627000000,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(6,20250810000000,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(7,20250812000000,1,'2027-01-02 15:15:22');
INSERT INTO "goose_db_version" VALUES(8,20260127000000,1,'2027-01-02 15:15:22');
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    parent_session_id TEXT,
    title TEXT NOT NULL,
    message_count INTEGER NOT NULL DEFAULT 0 CHECK (message_count >= 0),
    prompt_tokens  INTEGER NOT NULL DEFAULT 0 CHECK (prompt_tokens >= 0),
    completion_tokens  INTEGER NOT NULL DEFAULT 0 CHECK (completion_tokens>= 0),
    cost REAL NOT NULL DEFAULT 0.0 CHECK (cost >= 0.0),
    updated_at INTEGER NOT NULL,  -- Unix timestamp in milliseconds
    created_at INTEGER NOT NULL   -- Unix timestamp in milliseconds
, summary_message_id TEXT, todos TEXT);
INSERT INTO "sessions" VALUES('c4d2c075-e45e-4db0-971c-f0ad2112a577',NULL,'ok',4,100,20,0.0,1798902922,1798902922,NULL,NULL);
INSERT INTO "sessions" VALUES('8a68d9a8-575f-4671-9e78-d5099af636fd$$toolu_01KthYHfqblEvICXtP3abTE3','c4d2c075-e45e-4db0-971c-f0ad2112a577','ok',2,100,20,0.0,1798902922,1798902922,NULL,NULL);
CREATE TABLE messages (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    role TEXT NOT NULL,
    parts TEXT NOT NULL default '[]',
    model TEXT,
    created_at INTEGER NOT NULL,  -- Unix timestamp in milliseconds
    updated_at INTEGER NOT NULL,  -- Unix timestamp in milliseconds
    finished_at INTEGER, provider TEXT, is_summary_message INTEGER DEFAULT 0 NOT NULL,  -- Unix timestamp in milliseconds
    FOREIGN KEY (session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
INSERT INTO "messages" VALUES('90ee0130-9985-4374-af07-426472874440','c4d2c075-e45e-4db0-971c-f0ad2112a577','user','[{"type":"text","data":{"text":"How long is cart.txt?"}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902922,1798902922,NULL,NULL,0);
INSERT INTO "messages" VALUES('8a68d9a8-575f-4671-9e78-d5099af636fd','c4d2c075-e45e-4db0-971c-f0ad2112a577','assistant','[{"type":"tool_call","data":{"id":"toolu_01KthYHfqblEvICXtP3abTE3","name":"agent","input":"{\"prompt\": \"Count the lines of cart.txt.\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902922}}]','claude-sonnet-4-5',1798902922,1798902922,1798902922,'mock',0);
INSERT INTO "messages" VALUES('7cde6ca8-e950-434b-971f-84b336d30260','8a68d9a8-575f-4671-9e78-d5099af636fd$$toolu_01KthYHfqblEvICXtP3abTE3','user','[{"type":"text","data":{"text":"Count the lines of cart.txt."}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902922,1798902922,NULL,NULL,0);
INSERT INTO "messages" VALUES('3923fd7b-7e6a-49be-b1ed-7f73219fba4c','8a68d9a8-575f-4671-9e78-d5099af636fd$$toolu_01KthYHfqblEvICXtP3abTE3','assistant','[{"type":"text","data":{"text":"It has 1 line."}},{"type":"finish","data":{"reason":"end_turn","time":1798902922}}]','claude-sonnet-4-5',1798902922,1798902922,1798902922,'mock',0);
INSERT INTO "messages" VALUES('db147e3f-6c3e-4570-997c-0a808620e992','c4d2c075-e45e-4db0-971c-f0ad2112a577','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01KthYHfqblEvICXtP3abTE3","name":"agent","content":"It has 1 line.","data":"","mime_type":"","metadata":"","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902922,1798902922,NULL,NULL,0);
INSERT INTO "messages" VALUES('0f935e31-7a02-4bbc-b6bc-7d00888efa8c','c4d2c075-e45e-4db0-971c-f0ad2112a577','assistant','[{"type":"text","data":{"text":"One line."}},{"type":"finish","data":{"reason":"end_turn","time":1798902922}}]','claude-sonnet-4-5',1798902922,1798902922,1798902922,'mock',0);
