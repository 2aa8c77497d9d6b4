CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2027-01-02 15:14:49');
CREATE TABLE sessions (
                id TEXT PRIMARY KEY,
                name TEXT NOT NULL DEFAULT '',
                description TEXT NOT NULL DEFAULT '',
                user_set_name BOOLEAN DEFAULT FALSE,
                session_type TEXT NOT NULL DEFAULT 'user',
                working_dir TEXT NOT NULL,
                created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                extension_data TEXT DEFAULT '{}',
                total_tokens INTEGER,
                input_tokens INTEGER,
                output_tokens INTEGER,
                cache_read_tokens INTEGER,
                cache_write_tokens INTEGER,
                accumulated_total_tokens INTEGER,
                accumulated_input_tokens INTEGER,
                accumulated_output_tokens INTEGER,
                accumulated_cache_read_tokens INTEGER,
                accumulated_cache_write_tokens INTEGER,
                accumulated_cost REAL,
                schedule_id TEXT,
                recipe_json TEXT,
                user_recipe_values_json TEXT,
                provider_name TEXT,
                model_config_json TEXT,
                goose_mode TEXT NOT NULL DEFAULT 'auto',
                archived_at TIMESTAMP,
                project_id TEXT,
                parent_session_id TEXT
            );
INSERT INTO "sessions" VALUES('20270102_1','ok','',0,'user','/tmp/demo/shop','2027-01-02 15:14:50','2027-01-02 15:14:50','{"enabled_extensions.v0":{"extensions":[{"type":"platform","name":"apps","description":"Create and manage custom Goose apps through chat. Apps are HTML/CSS/JavaScript and run in sandboxed windows.","display_name":"Apps","bundled":true},{"type":"platform","name":"summon","description":"Load knowledge and delegate tasks to subagents","display_name":"Summon","bundled":true},{"type":"platform","name":"tom","description":"Inject custom context into every turn via GOOSE_MOIM_MESSAGE_TEXT and GOOSE_MOIM_MESSAGE_FILE environment variables","display_name":"Top Of Mind","bundled":true},{"type":"platform","name":"analyze","description":"Analyze code structure with tree-sitter: directory overviews, file details, symbol call graphs","display_name":"Analyze","bundled":true},{"type":"platform","name":"skills","description":"Discover and provide skill instructions from filesystem and builtins","display_name":"Skills","bundled":true},{"type":"platform","name":"developer","description":"Write and edit files, and execute shell commands","display_name":"Developer","bundled":true},{"type":"platform","name":"Extension Manager","description":"Enable extension management tools for discovering, enabling, and disabling extensions","display_name":"Extension Manager","bundled":true}]}}',120,100,20,NULL,NULL,240,200,40,0,0,0.0012,NULL,NULL,NULL,'anthropic','{"model_name":"claude-sonnet-4-5","temperature":null,"max_tokens":64000,"toolshim":false,"toolshim_model":null,"reasoning":true,"supports_vision":true}','auto',NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('20270102_2','Delegated task','',0,'sub_agent','/tmp/demo/shop','2027-01-02 15:14:50','2027-01-02 15:14:50','{"enabled_extensions.v0":{"extensions":[{"type":"platform","name":"skills","description":"Discover and provide skill instructions from filesystem and builtins","display_name":"Skills","bundled":true},{"type":"platform","name":"tom","description":"Inject custom context into every turn via GOOSE_MOIM_MESSAGE_TEXT and GOOSE_MOIM_MESSAGE_FILE environment variables","display_name":"Top Of Mind","bundled":true},{"type":"platform","name":"Extension Manager","description":"Enable extension management tools for discovering, enabling, and disabling extensions","display_name":"Extension Manager","bundled":true},{"type":"platform","name":"apps","description":"Create and manage custom Goose apps through chat. Apps are HTML/CSS/JavaScript and run in sandboxed windows.","display_name":"Apps","bundled":true},{"type":"platform","name":"summon","description":"Load knowledge and delegate tasks to subagents","display_name":"Summon","bundled":true},{"type":"platform","name":"developer","description":"Write and edit files, and execute shell commands","display_name":"Developer","bundled":true},{"type":"platform","name":"analyze","description":"Analyze code structure with tree-sitter: directory overviews, file details, symbol call graphs","display_name":"Analyze","bundled":true}]}}',120,100,20,NULL,NULL,120,100,20,0,0,0.0006,NULL,'{"version":"1.0.0","title":"Delegated Task","description":"Ad-hoc delegated task","prompt":"Count the lines of cart.txt."}',NULL,'anthropic','{"model_name":"claude-sonnet-4-5","temperature":null,"max_tokens":64000,"toolshim":false,"toolshim_model":null,"reasoning":true,"supports_vision":true}','auto',NULL,NULL,'20270102_1');
CREATE TABLE messages (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                message_id TEXT,
                session_id TEXT NOT NULL REFERENCES sessions(id),
                role TEXT NOT NULL,
                content_json TEXT NOT NULL,
                created_timestamp INTEGER NOT NULL,
                timestamp TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                tokens INTEGER,
                metadata_json TEXT
            );
INSERT INTO "messages" VALUES(1,'msg_1e1e04a9-d6e6-4fe0-96af-0f707563b743','20270102_1','user','[{"type":"text","text":"How long is cart.txt?"}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_eb22340b-86a9-4822-93da-ab40034d5d53','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'msg_421c4149-1807-4834-a343-4363d0a74453','20270102_2','user','[{"type":"text","text":"Subagent ID: 20270102_2\n\nCount the lines of cart.txt."}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(4,'msg_8d9a1344-1220-4637-bb48-ea3b3a582c99','20270102_2','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(5,'msg_01uyf0i8vE12BWUu5flEOaTB','20270102_2','assistant','[{"type":"text","text":"It has 1 line."}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":7,"timeToFirstTokenMs":7}}');
INSERT INTO "messages" VALUES(6,'msg_01sCCFhxbi0GMb45iTyASAiZ','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01wFvBvRomaYFt03bfMuzRDU","toolCall":{"status":"success","value":{"name":"delegate","arguments":{"instructions":"Count the lines of cart.txt."}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"summon"}}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":57,"timeToFirstTokenMs":6}}');
INSERT INTO "messages" VALUES(7,'msg_2cfc052d-9fcd-4457-a033-ba696aa3cdc0','20270102_1','user','[{"type":"toolResponse","id":"toolu_01wFvBvRomaYFt03bfMuzRDU","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"It has 1 line."}],"isError":false,"_meta":{"subagent_session_id":"20270102_2"}}}}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(8,'msg_016IcXvf0r4ipU7KhZQhVWO9','20270102_1','assistant','[{"type":"text","text":"One line."}]',1798902890,'2027-01-02 15:14:50',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":4,"timeToFirstTokenMs":3}}');
