CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(2,20250424200609,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(3,20250515105448,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(4,20250624000000,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(5,20250627000000,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(6,20250810000000,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(7,20250812000000,1,'2027-01-02 15:15:02');
INSERT INTO "goose_db_version" VALUES(8,20260127000000,1,'2027-01-02 15:15:02');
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
INSERT INTO "sessions" VALUES('2efc584c-00c2-4eb0-b94a-140596b2a736',NULL,'ok',7,100,20,0.0,1798902916,1798902902,'d3b9d96f-00e8-411d-8c41-092baffed102',NULL);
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
INSERT INTO "messages" VALUES('9f81c55a-7fc6-420b-9c7f-8f7397591555','2efc584c-00c2-4eb0-b94a-140596b2a736','user','[{"type":"text","data":{"text":"What is in the cart?"}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902902,1798902902,NULL,NULL,0);
INSERT INTO "messages" VALUES('c247c794-0306-47de-bcf3-0bdfd6fb72ad','2efc584c-00c2-4eb0-b94a-140596b2a736','assistant','[{"type":"reasoning","data":{"thinking":"A question about the cart.","signature":"EiIKIGY9bPu24GsVu35eFpkuxzJGaFjcu/umPItTbfbp8k4H","thought_signature":"","tool_id":"","responses_data":null,"started_at":1798902902,"finished_at":1798902902}},{"type":"text","data":{"text":"The cart holds two apples."}},{"type":"finish","data":{"reason":"end_turn","time":1798902902}}]','claude-sonnet-4-5',1798902902,1798902902,1798902902,'mock',0);
INSERT INTO "messages" VALUES('caa47d77-2dda-4948-af87-cd08aec35985','2efc584c-00c2-4eb0-b94a-140596b2a736','user','[{"type":"text","data":{"text":"And what is the total?"}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902906,1798902906,NULL,NULL,0);
INSERT INTO "messages" VALUES('024999ea-3cf7-4385-be40-e9ad958131c9','2efc584c-00c2-4eb0-b94a-140596b2a736','assistant','[{"type":"text","data":{"text":"The total is 3."}},{"type":"finish","data":{"reason":"end_turn","time":1798902906}}]','claude-sonnet-4-5',1798902906,1798902906,1798902906,'mock',0);
INSERT INTO "messages" VALUES('d3b9d96f-00e8-411d-8c41-092baffed102','2efc584c-00c2-4eb0-b94a-140596b2a736','assistant','[{"type":"text","data":{"text":"In short: the cart holds two apples, at 3 in all."}},{"type":"finish","data":{"reason":"end_turn","time":1798902911}}]','claude-sonnet-4-5',1798902911,1798902911,1798902911,'anthropic',1);
INSERT INTO "messages" VALUES('079a1f9b-7778-4611-b927-31b6e9a27c26','2efc584c-00c2-4eb0-b94a-140596b2a736','user','[{"type":"text","data":{"text":"Add a pear."}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902916,1798902916,NULL,NULL,0);
INSERT INTO "messages" VALUES('482be828-4b84-435a-953f-3d141e19d05a','2efc584c-00c2-4eb0-b94a-140596b2a736','assistant','[{"type":"text","data":{"text":"Added."}},{"type":"finish","data":{"reason":"end_turn","time":1798902916}}]','claude-sonnet-4-5',1798902916,1798902916,1798902916,'mock',0);
