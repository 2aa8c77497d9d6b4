CREATE TABLE schema_version (
    version INTEGER NOT NULL
);
INSERT INTO "schema_version" VALUES(22);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    user_id TEXT,
    session_key TEXT,
    chat_id TEXT,
    chat_type TEXT,
    thread_id TEXT,
    display_name TEXT,
    origin_json TEXT,
    expiry_finalized INTEGER DEFAULT 0,
    model TEXT,
    model_config TEXT,
    system_prompt TEXT,
    parent_session_id TEXT,
    started_at REAL NOT NULL,
    ended_at REAL,
    end_reason TEXT,
    message_count INTEGER DEFAULT 0,
    tool_call_count INTEGER DEFAULT 0,
    input_tokens INTEGER DEFAULT 0,
    output_tokens INTEGER DEFAULT 0,
    cache_read_tokens INTEGER DEFAULT 0,
    cache_write_tokens INTEGER DEFAULT 0,
    reasoning_tokens INTEGER DEFAULT 0,
    cwd TEXT,
    git_branch TEXT,
    git_repo_root TEXT,
    billing_provider TEXT,
    billing_base_url TEXT,
    billing_mode TEXT,
    estimated_cost_usd REAL,
    actual_cost_usd REAL,
    cost_status TEXT,
    cost_source TEXT,
    pricing_version TEXT,
    title TEXT,
    api_call_count INTEGER DEFAULT 0,
    handoff_state TEXT,
    handoff_platform TEXT,
    handoff_error TEXT,
    compression_failure_cooldown_until REAL,
    compression_failure_error TEXT,
    compression_fallback_streak INTEGER NOT NULL DEFAULT 0,
    profile_name TEXT,
    rewind_count INTEGER NOT NULL DEFAULT 0,
    archived INTEGER NOT NULL DEFAULT 0,
    FOREIGN KEY (parent_session_id) REFERENCES sessions(id)
);
INSERT INTO "sessions" VALUES('20270102_151443_468b93','cli',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'mock-model','{"max_iterations": 90, "reasoning_config": null, "max_tokens": null}','[vendor text removed]',NULL,1.79890289617116880412e+09,NULL,NULL,12,5,600,120,0,0,0,'/tmp/demo/shop',NULL,NULL,'custom','http://127.0.0.1:37555/v1',NULL,0.0,NULL,'unknown','none',NULL,NULL,6,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions(id),
    role TEXT NOT NULL,
    content TEXT,
    tool_call_id TEXT,
    tool_calls TEXT,
    tool_name TEXT,
    effect_disposition TEXT,
    timestamp REAL NOT NULL,
    token_count INTEGER,
    finish_reason TEXT,
    reasoning TEXT,
    reasoning_content TEXT,
    reasoning_details TEXT,
    codex_reasoning_items TEXT,
    codex_message_items TEXT,
    platform_message_id TEXT,
    observed INTEGER DEFAULT 0,
    active INTEGER NOT NULL DEFAULT 1,
    compacted INTEGER NOT NULL DEFAULT 0,
    api_content TEXT
);
INSERT INTO "messages" VALUES(1,'20270102_151443_468b93','user','What is in the cart?',NULL,NULL,NULL,NULL,1.7989028961721365452e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(2,'20270102_151443_468b93','assistant','I will look.',NULL,'[{"id": "call_cAg6QW6Qw3spx8mjfK1rVrpe", "call_id": "call_cAg6QW6Qw3spx8mjfK1rVrpe", "response_item_id": "fc_cAg6QW6Qw3spx8mjfK1rVrpe", "type": "function", "function": {"name": "terminal", "arguments": "{\"command\": \"sleep 0.2; cat cart.txt; sleep 0.2\"}"}}]',NULL,NULL,1.79890289672324514384e+09,NULL,'tool_calls','The cart is in a file.','The cart is in a file.',NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(3,'20270102_151443_468b93','tool','{"output": "2 apples", "exit_code": 0, "error": null}','call_cAg6QW6Qw3spx8mjfK1rVrpe',NULL,'terminal',NULL,1.79890289738732099536e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(4,'20270102_151443_468b93','assistant','',NULL,'[{"id": "call_ovqb5ikANmP88zaVzman3eNo", "call_id": "call_ovqb5ikANmP88zaVzman3eNo", "response_item_id": "fc_ovqb5ikANmP88zaVzman3eNo", "type": "function", "function": {"name": "terminal", "arguments": "{\"command\": \"sleep 0.2; cat missing.txt || { sleep 0.2; exit 3; }\"}"}}]',NULL,NULL,1.79890289746273922917e+09,NULL,'tool_calls',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(5,'20270102_151443_468b93','tool','{"output": "cat: missing.txt: No such file or directory", "exit_code": 3, "error": null}','call_ovqb5ikANmP88zaVzman3eNo',NULL,'terminal',NULL,1.798902898040251255e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(6,'20270102_151443_468b93','assistant','',NULL,'[{"id": "call_iFCSxF7jWK8CPVvXkQHrQUOD", "call_id": "call_iFCSxF7jWK8CPVvXkQHrQUOD", "response_item_id": "fc_iFCSxF7jWK8CPVvXkQHrQUOD", "type": "function", "function": {"name": "write_file", "arguments": "{\"path\": \"/tmp/demo/shop/note.txt\", \"content\": \"one\\n\"}"}}]',NULL,NULL,1.7989028980951254368e+09,NULL,'tool_calls',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(7,'20270102_151443_468b93','tool','{"bytes_written": 4, "dirs_created": true, "lint": {"status": "skipped", "message": "No linter for .txt files"}, "resolved_path": "/tmp/demo/shop/note.txt", "files_modified": ["/tmp/demo/shop/note.txt"]}','call_iFCSxF7jWK8CPVvXkQHrQUOD',NULL,'write_file',NULL,1.79890289824474596978e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(8,'20270102_151443_468b93','assistant','',NULL,'[{"id": "call_BV0aZ0ZjKz83K0Q8fxaYJYxD", "call_id": "call_BV0aZ0ZjKz83K0Q8fxaYJYxD", "response_item_id": "fc_BV0aZ0ZjKz83K0Q8fxaYJYxD", "type": "function", "function": {"name": "read_file", "arguments": "{\"path\": \"/tmp/demo/shop/note.txt\"}"}}]',NULL,NULL,1.79890289832479596137e+09,NULL,'tool_calls',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(9,'20270102_151443_468b93','tool','{"content": "1|one\n2|", "total_lines": 1, "file_size": 4, "truncated": false, "is_binary": false, "is_image": false}','call_BV0aZ0ZjKz83K0Q8fxaYJYxD',NULL,'read_file',NULL,1.79890289866748595234e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(10,'20270102_151443_468b93','assistant','',NULL,'[{"id": "call_MWDrJ0uD22ZDMCBxI9JiCE6f", "call_id": "call_MWDrJ0uD22ZDMCBxI9JiCE6f", "response_item_id": "fc_MWDrJ0uD22ZDMCBxI9JiCE6f", "type": "function", "function": {"name": "patch", "arguments": "{\"mode\": \"replace\", \"path\": \"/tmp/demo/shop/note.txt\", \"old_string\": \"one\", \"new_string\": \"two\"}"}}]',NULL,NULL,1.79890289874090766909e+09,NULL,'tool_calls',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(11,'20270102_151443_468b93','tool','{"success": true, "diff": "--- a//tmp/demo/shop/note.txt\n+++ b//tmp/demo/shop/note.txt\n@@ -1 +1 @@\n-one\n+two\n", "files_modified": ["/tmp/demo/shop/note.txt"], "lint": {"status": "skipped", "message": "No linter for .txt files"}, "resolved_path": "/tmp/demo/shop/note.txt"}','call_MWDrJ0uD22ZDMCBxI9JiCE6f',NULL,'patch',NULL,1.79890289899060797692e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(12,'20270102_151443_468b93','assistant','The cart holds two apples.',NULL,NULL,NULL,NULL,1.79890289906899595263e+09,NULL,'stop',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
