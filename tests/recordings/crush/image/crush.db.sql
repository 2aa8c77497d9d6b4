CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(2,20250424200609,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(3,20250515105448,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(4,20250624000000,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(5,20250627000000,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(6,20250810000000,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(7,20250812000000,1,'2027-01-02 15:14:57');
INSERT INTO "goose_db_version" VALUES(8,20260127000000,1,'2027-01-02 15:14:57');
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
INSERT INTO "sessions" VALUES('88ba6b81-ccc0-455b-8bf8-6e0cd4bc8e32',NULL,'ok',4,100,20,0.0,1798902897,1798902897,NULL,NULL);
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
INSERT INTO "messages" VALUES('5e0976da-681c-4f5e-be77-fc625770a93c','88ba6b81-ccc0-455b-8bf8-6e0cd4bc8e32','user','[{"type":"text","data":{"text":"What is in apple.png?"}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902897,1798902897,NULL,NULL,0);
INSERT INTO "messages" VALUES('dadc3c1a-b6a4-4e93-a4dd-ac8eaf446499','88ba6b81-ccc0-455b-8bf8-6e0cd4bc8e32','assistant','[{"type":"tool_call","data":{"id":"toolu_01UqvrwCkJxvSRUyNbqUSEZH","name":"view","input":"{\"file_path\": \"/tmp/demo/shop/apple.png\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902897}}]','claude-sonnet-4-5',1798902897,1798902897,1798902897,'mock',0);
INSERT INTO "messages" VALUES('0522a2b6-c8c7-4fc1-a9af-a9470903385b','88ba6b81-ccc0-455b-8bf8-6e0cd4bc8e32','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01UqvrwCkJxvSRUyNbqUSEZH","name":"view","content":"Loaded image/png content","data":"iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAKklEQVR4nGO4oKBAU8QwasGoBaMWjFowasGoBaMWjFowasGoBaMWDBULAE7YQD0suIYSAAAAAElFTkSuQmCC","mime_type":"image/png","metadata":"","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902897,1798902897,NULL,NULL,0);
INSERT INTO "messages" VALUES('2edf9c61-f3da-4135-8d15-1a9f21369ab3','88ba6b81-ccc0-455b-8bf8-6e0cd4bc8e32','assistant','[{"type":"text","data":{"text":"A red square."}},{"type":"finish","data":{"reason":"end_turn","time":1798902897}}]','claude-sonnet-4-5',1798902897,1798902897,1798902897,'mock',0);
