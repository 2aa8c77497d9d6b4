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
INSERT INTO "sessions" VALUES('20270102_151516_816085','cli',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'mock-model','{"max_iterations": 90, "reasoning_config": null, "max_tokens": null}','[vendor text removed]',NULL,1.79890292946478676794e+09,NULL,NULL,4,1,200,40,0,0,0,'/tmp/demo/shop',NULL,NULL,'custom','http://127.0.0.1:43207/v1',NULL,0.0,NULL,'unknown','none',NULL,NULL,2,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0);
INSERT INTO "sessions" VALUES('20270102_151530_977781','subagent',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'mock-model','{"max_iterations": 50, "reasoning_config": null, "max_tokens": null, "_delegate_from": "20270102_151516_816085"}','[vendor text removed]','20270102_151516_816085',1.79890293017440176014e+09,1.79890293030277538294e+09,'agent_close',2,0,100,20,0,0,0,NULL,NULL,NULL,'custom','http://127.0.0.1:43207/v1',NULL,0.0,NULL,'unknown','none',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0);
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
INSERT INTO "messages" VALUES(1,'20270102_151516_816085','user','How long is cart.txt?',NULL,NULL,NULL,NULL,1.79890292947804117202e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(2,'20270102_151516_816085','assistant','',NULL,'[{"id": "call_RyFjuPHa2RIV6A7MmZL4oHhM", "call_id": "call_RyFjuPHa2RIV6A7MmZL4oHhM", "response_item_id": "fc_RyFjuPHa2RIV6A7MmZL4oHhM", "type": "function", "function": {"name": "delegate_task", "arguments": "{\"goal\": \"Count the lines of cart.txt.\"}"}}]',NULL,NULL,1.79890293000129580496e+09,NULL,'tool_calls',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(3,'20270102_151516_816085','tool','{"status": "dispatched", "mode": "background", "count": 1, "delegation_id": "deleg_0110d982", "goals": ["Count the lines of cart.txt."], "note": "Subagent is running in the background. You and the user can keep working; its full result re-enters the conversation as a new message when it finishes. Do not wait or poll — just continue.", "live_transcripts": ["/tmp/demo/home/.hermes/cache/delegation/live/deleg_0110d982/task-0.log"], "live_transcripts_hint": "Each subagent streams a human-readable transcript of its operations to the file listed above (append-only, one per task). Read or `tail -f` these paths at any time to watch a child work while it runs."}','call_RyFjuPHa2RIV6A7MmZL4oHhM',NULL,'delegate_task',NULL,1.79890293015840911864e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(4,'20270102_151530_977781','user','Count the lines of cart.txt.',NULL,NULL,NULL,NULL,1.79890293017496466637e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(5,'20270102_151530_977781','assistant','One line.',NULL,NULL,NULL,NULL,1.7989029302849826813e+09,NULL,'stop',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
INSERT INTO "messages" VALUES(6,'20270102_151516_816085','assistant','It has 1 line.',NULL,NULL,NULL,NULL,1.79890293029387974741e+09,NULL,'stop',NULL,NULL,NULL,NULL,NULL,NULL,0,1,0,NULL);
