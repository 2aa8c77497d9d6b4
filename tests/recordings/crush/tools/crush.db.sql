CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(2,20250424200609,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(3,20250515105448,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(4,20250624000000,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(5,20250627000000,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(6,20250810000000,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(7,20250812000000,1,'2027-01-02 15:14:51');
INSERT INTO "goose_db_version" VALUES(8,20260127000000,1,'2027-01-02 15:14:51');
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
INSERT INTO "sessions" VALUES('595bba96-fa32-4078-952d-646748601827',NULL,'ok',12,100,20,0.0,1798902893,1798902891,NULL,NULL);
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
INSERT INTO "messages" VALUES('283d8ca8-aaf4-4e23-94db-e7043a47cbc0','595bba96-fa32-4078-952d-646748601827','user','[{"type":"text","data":{"text":"What is in the cart?"}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902891,1798902891,NULL,NULL,0);
INSERT INTO "messages" VALUES('c94ca3d3-b221-42fd-ab84-c90b88e2932f','595bba96-fa32-4078-952d-646748601827','assistant','[{"type":"reasoning","data":{"thinking":"The cart is in a file.","signature":"EiIKIEugs7wpsP+yf41VmGLZT9A8DP6pJ7Po7C83a8bDDeq+","thought_signature":"","tool_id":"","responses_data":null,"started_at":1798902891,"finished_at":1798902891}},{"type":"text","data":{"text":"I will look."}},{"type":"tool_call","data":{"id":"toolu_01yxGvduELrcZwHOzr5Ph2Go","name":"bash","input":"{\"command\": \"sleep 0.2; cat cart.txt; sleep 0.2\", \"description\": \"Run a command\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902892}}]','claude-sonnet-4-5',1798902891,1798902892,1798902892,'mock',0);
INSERT INTO "messages" VALUES('9b6d313e-1e70-40f6-b6d2-a136d0361def','595bba96-fa32-4078-952d-646748601827','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01yxGvduELrcZwHOzr5Ph2Go","name":"bash","content":"2 apples\n\n\n\u003ccwd\u003e/tmp/demo/shop\u003c/cwd\u003e","data":"","mime_type":"","metadata":"{\"start_time\":1798902891816,\"end_time\":1798902892316,\"output\":\"2 apples\\n\",\"description\":\"Run a command\",\"working_directory\":\"/tmp/demo/shop\"}","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902892,1798902892,NULL,NULL,0);
INSERT INTO "messages" VALUES('ed4f1cef-ce37-4319-b94c-e81acee6f0b4','595bba96-fa32-4078-952d-646748601827','assistant','[{"type":"tool_call","data":{"id":"toolu_01TZnYM7zQ6sJIou5VYIeNzr","name":"bash","input":"{\"command\": \"sleep 0.2; cat missing.txt || { sleep 0.2; exit 3; }\", \"description\": \"Run a command\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902892}}]','claude-sonnet-4-5',1798902892,1798902892,1798902892,'mock',0);
INSERT INTO "messages" VALUES('3b2ae20b-7ead-4475-8d19-87db1b038cac','595bba96-fa32-4078-952d-646748601827','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01TZnYM7zQ6sJIou5VYIeNzr","name":"bash","content":"\ncat: missing.txt: No such file or directory\n\nExit code 3\n\n\u003ccwd\u003e/tmp/demo/shop\u003c/cwd\u003e","data":"","mime_type":"","metadata":"{\"start_time\":1798902892343,\"end_time\":1798902892844,\"output\":\"\\ncat: missing.txt: No such file or directory\\n\\nExit code 3\",\"description\":\"Run a command\",\"working_directory\":\"/tmp/demo/shop\"}","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902892,1798902892,NULL,NULL,0);
INSERT INTO "messages" VALUES('d5e7793f-f716-48d7-adb2-9013f0a8446e','595bba96-fa32-4078-952d-646748601827','assistant','[{"type":"tool_call","data":{"id":"toolu_01p23Vo0hEpR8gn6CULdB56c","name":"write","input":"{\"file_path\": \"/tmp/demo/shop/note.txt\", \"content\": \"one\\n\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902892}}]','claude-sonnet-4-5',1798902892,1798902892,1798902892,'mock',0);
INSERT INTO "messages" VALUES('8c5890e6-20c6-45df-b483-97de854b3190','595bba96-fa32-4078-952d-646748601827','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01p23Vo0hEpR8gn6CULdB56c","name":"write","content":"\u003cresult\u003e\nFile successfully written: /tmp/demo/shop/note.txt\n\u003c/result\u003e","data":"","mime_type":"","metadata":"{\"diff\":\"--- a/note.txt\\n+++ b/note.txt\\n@@ -0,0 +1 @@\\n+one\\n\",\"additions\":1,\"removals\":0}","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902892,1798902892,NULL,NULL,0);
INSERT INTO "messages" VALUES('52ac1002-b4ea-457f-ab1e-b1c1a7480aa4','595bba96-fa32-4078-952d-646748601827','assistant','[{"type":"tool_call","data":{"id":"toolu_01GkjexLBKwXN4fjL8eIvysB","name":"view","input":"{\"file_path\": \"/tmp/demo/shop/note.txt\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902892}}]','claude-sonnet-4-5',1798902892,1798902892,1798902892,'mock',0);
INSERT INTO "messages" VALUES('b5d7e3c1-f36e-4fdb-a762-b82db19c1543','595bba96-fa32-4078-952d-646748601827','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01GkjexLBKwXN4fjL8eIvysB","name":"view","content":"\u003cfile\u003e\n     1|one\n\u003c/file\u003e\n","data":"","mime_type":"","metadata":"{\"file_path\":\"/tmp/demo/shop/note.txt\",\"content\":\"one\"}","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902892,1798902892,NULL,NULL,0);
INSERT INTO "messages" VALUES('b650cbb0-f5fc-4d67-8510-fc3c2de96510','595bba96-fa32-4078-952d-646748601827','assistant','[{"type":"tool_call","data":{"id":"toolu_01qjSz3wnAy1yUbmjt1IrDlT","name":"edit","input":"{\"file_path\": \"/tmp/demo/shop/note.txt\", \"old_string\": \"one\", \"new_string\": \"two\"}","provider_executed":false,"finished":true}},{"type":"finish","data":{"reason":"tool_use","time":1798902892}}]','claude-sonnet-4-5',1798902892,1798902892,1798902892,'mock',0);
INSERT INTO "messages" VALUES('96b26737-b7ba-47b0-bc3c-cfd483e934a2','595bba96-fa32-4078-952d-646748601827','tool','[{"type":"tool_result","data":{"tool_call_id":"toolu_01qjSz3wnAy1yUbmjt1IrDlT","name":"edit","content":"\u003cresult\u003e\nContent replaced in file: /tmp/demo/shop/note.txt\n\u003c/result\u003e\n","data":"","mime_type":"","metadata":"{\"additions\":1,\"removals\":1,\"old_content\":\"one\\n\",\"new_content\":\"two\\n\"}","is_error":false}},{"type":"finish","data":{"reason":"stop","time":0}}]','',1798902892,1798902892,NULL,NULL,0);
INSERT INTO "messages" VALUES('d8d4e379-9bad-4d21-b460-f2dab653811a','595bba96-fa32-4078-952d-646748601827','assistant','[{"type":"text","data":{"text":"The cart holds two apples."}},{"type":"finish","data":{"reason":"end_turn","time":1798902893}}]','claude-sonnet-4-5',1798902892,1798902893,1798902893,'mock',0);
