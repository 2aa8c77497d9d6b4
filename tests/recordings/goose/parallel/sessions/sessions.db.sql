CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2027-01-02 15:14:44');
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
INSERT INTO "sessions" VALUES('20270102_1','ok','',0,'user','/tmp/demo/shop','2027-01-02 15:14:44','2027-01-02 15:14:46','{"enabled_extensions.v0":{"extensions":[{"type":"platform","name":"summon","description":"Load knowledge and delegate tasks to subagents","display_name":"Summon","bundled":true},{"type":"platform","name":"skills","description":"Discover and provide skill instructions from filesystem and builtins","display_name":"Skills","bundled":true},{"type":"platform","name":"developer","description":"Write and edit files, and execute shell commands","display_name":"Developer","bundled":true},{"type":"platform","name":"analyze","description":"Analyze code structure with tree-sitter: directory overviews, file details, symbol call graphs","display_name":"Analyze","bundled":true},{"type":"platform","name":"tom","description":"Inject custom context into every turn via GOOSE_MOIM_MESSAGE_TEXT and GOOSE_MOIM_MESSAGE_FILE environment variables","display_name":"Top Of Mind","bundled":true},{"type":"platform","name":"Extension Manager","description":"Enable extension management tools for discovering, enabling, and disabling extensions","display_name":"Extension Manager","bundled":true},{"type":"platform","name":"apps","description":"Create and manage custom Goose apps through chat. Apps are HTML/CSS/JavaScript and run in sandboxed windows.","display_name":"Apps","bundled":true}]}}',120,100,20,NULL,NULL,240,200,40,0,0,0.0012,NULL,NULL,NULL,'anthropic','{"model_name":"claude-sonnet-4-5","temperature":null,"max_tokens":64000,"toolshim":false,"toolshim_model":null,"reasoning":true,"supports_vision":true}','auto',NULL,NULL,NULL);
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
INSERT INTO "messages" VALUES(1,'msg_8b061590-7c30-4b86-9ba4-e1d528073c9b','20270102_1','user','[{"type":"text","text":"What is in the cart?"}]',1798902884,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_7c6e84ac-6a4e-4e0e-8128-f59e8b2eb678','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902885,'2027-01-02 15:14:45',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'msg_01p3bar9h0uZvY0GRnbblfyY','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01SvQrdEiamY0P56ySDsWxha","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"sleep 0.2; cat cart.txt; sleep 0.2"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798902885,'2027-01-02 15:14:45',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":852,"timeToFirstTokenMs":17}}');
INSERT INTO "messages" VALUES(4,'msg_1fbbdaf7-d55f-490c-9f67-a10c9f74b9cf','20270102_1','user','[{"type":"toolResponse","id":"toolu_01SvQrdEiamY0P56ySDsWxha","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"2 apples","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"2 apples","stderr":"","exit_code":0},"isError":false}}}]',1798902885,'2027-01-02 15:14:45',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(5,'msg_4b2443bd-3213-4df6-8138-e600f483df7e','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01KQhFrXWLbRHzxHrHaUWIc3","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"sleep 0.2; wc -l cart.txt; sleep 0.2"}}},"_meta":{"goose.toolCall.providerIndex":1,"goose_extension":"developer"}}]',1798902885,'2027-01-02 15:14:45',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"}}');
INSERT INTO "messages" VALUES(6,'msg_b3495c18-2e08-4a35-bafd-67ced45fbc44','20270102_1','user','[{"type":"toolResponse","id":"toolu_01KQhFrXWLbRHzxHrHaUWIc3","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"1 cart.txt","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"1 cart.txt","stderr":"","exit_code":0},"isError":false}}}]',1798902885,'2027-01-02 15:14:45',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(7,'msg_01nCTWzky9z3vtGO152pp4oA','20270102_1','assistant','[{"type":"text","text":"The cart holds two apples."}]',1798902885,'2027-01-02 15:14:46',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":8,"timeToFirstTokenMs":7}}');
