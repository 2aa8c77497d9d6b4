CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2027-01-02 15:14:42');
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
INSERT INTO "sessions" VALUES('20270102_1','ok','',0,'user','/tmp/demo/shop','2027-01-02 15:14:42','2027-01-02 15:14:44','{"enabled_extensions.v0":{"extensions":[{"type":"platform","name":"skills","description":"Discover and provide skill instructions from filesystem and builtins","display_name":"Skills","bundled":true},{"type":"platform","name":"tom","description":"Inject custom context into every turn via GOOSE_MOIM_MESSAGE_TEXT and GOOSE_MOIM_MESSAGE_FILE environment variables","display_name":"Top Of Mind","bundled":true},{"type":"platform","name":"analyze","description":"Analyze code structure with tree-sitter: directory overviews, file details, symbol call graphs","display_name":"Analyze","bundled":true},{"type":"platform","name":"summon","description":"Load knowledge and delegate tasks to subagents","display_name":"Summon","bundled":true},{"type":"platform","name":"apps","description":"Create and manage custom Goose apps through chat. Apps are HTML/CSS/JavaScript and run in sandboxed windows.","display_name":"Apps","bundled":true},{"type":"platform","name":"Extension Manager","description":"Enable extension management tools for discovering, enabling, and disabling extensions","display_name":"Extension Manager","bundled":true},{"type":"platform","name":"developer","description":"Write and edit files, and execute shell commands","display_name":"Developer","bundled":true}]}}',120,100,20,NULL,NULL,600,500,100,0,0,2.99999999999999962876e-03,NULL,NULL,NULL,'anthropic','{"model_name":"claude-sonnet-4-5","temperature":null,"max_tokens":64000,"toolshim":false,"toolshim_model":null,"reasoning":true,"supports_vision":true}','auto',NULL,NULL,NULL);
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
INSERT INTO "messages" VALUES(1,'msg_cb414eca-117a-4844-adf1-32d4541ed0c5','20270102_1','user','[{"type":"text","text":"What is in the cart?"}]',1798902882,'2027-01-02 15:14:42',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_c3ea059d-1288-4a80-94e9-fa1e4abb21e7','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902883,'2027-01-02 15:14:43',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'msg_01n4wM1p128TEflSZ4RwOPcq','20270102_1','assistant','[{"type":"thinking","thinking":"The cart is in a file.","signature":"EiIKIEugs7wpsP+yf41VmGLZT9A8DP6pJ7Po7C83a8bDDeq+"},{"type":"text","text":"I will look."},{"type":"toolRequest","id":"toolu_01fTHa4kCynhkXjEL4HIUhgq","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"sleep 0.2; cat cart.txt; sleep 0.2"}}},"_meta":{"goose.toolCall.providerIndex":2,"goose_extension":"developer"}}]',1798902883,'2027-01-02 15:14:43',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":433,"timeToFirstTokenMs":11}}');
INSERT INTO "messages" VALUES(4,'msg_22222dde-043e-4480-a433-ab4c05b6cfef','20270102_1','user','[{"type":"toolResponse","id":"toolu_01fTHa4kCynhkXjEL4HIUhgq","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"2 apples","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"2 apples","stderr":"","exit_code":0},"isError":false}}}]',1798902883,'2027-01-02 15:14:43',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(5,'msg_01ibzxyUNPg0UF0F1Z8dpOWs','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01DbYXNBaqsu3Ov9OujzgG9t","toolCall":{"status":"success","value":{"name":"shell","arguments":{"command":"sleep 0.2; cat missing.txt || { sleep 0.2; exit 3; }"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798902883,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":417,"timeToFirstTokenMs":5}}');
INSERT INTO "messages" VALUES(6,'msg_22f986a1-2e90-4c4c-ba81-106754dc2de3','20270102_1','user','[{"type":"toolResponse","id":"toolu_01DbYXNBaqsu3Ov9OujzgG9t","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"cat: missing.txt: No such file or directory\n\nCommand exited with code 3","annotations":{"priority":0.0}}],"structuredContent":{"stdout":"","stderr":"cat: missing.txt: No such file or directory","exit_code":3},"isError":true}}}]',1798902883,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(7,'msg_01w9LKV7NwK5CMgIZTKOsrfE','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01YqpRJrIrJFLJ0o6qLo2WGl","toolCall":{"status":"success","value":{"name":"write","arguments":{"path":"/tmp/demo/shop/note.txt","content":"one\n"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798902884,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":5,"timeToFirstTokenMs":5}}');
INSERT INTO "messages" VALUES(8,'msg_10b7c8fb-7743-4cac-8fc7-cd13a64cd817','20270102_1','user','[{"type":"toolResponse","id":"toolu_01YqpRJrIrJFLJ0o6qLo2WGl","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"Created /tmp/demo/shop/note.txt (1 lines)","annotations":{"priority":0.0}}],"isError":false}}}]',1798902884,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(9,'msg_01em0tONClXdQM7vDDFWvQVZ','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01RcDS48BGHZKrotonPuDphS","toolCall":{"status":"success","value":{"name":"edit","arguments":{"path":"/tmp/demo/shop/note.txt","before":"one","after":"two"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798902884,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":14,"timeToFirstTokenMs":13}}');
INSERT INTO "messages" VALUES(10,'msg_0a7313b0-f126-4848-b8d2-b82be23829df','20270102_1','user','[{"type":"toolResponse","id":"toolu_01RcDS48BGHZKrotonPuDphS","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"Edited /tmp/demo/shop/note.txt (1 lines -> 1 lines)","annotations":{"priority":0.0}}],"isError":false}}}]',1798902884,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(11,'msg_01UaUtY5wKrbsDbdzOjMUN9X','20270102_1','assistant','[{"type":"text","text":"The cart holds two apples."}]',1798902884,'2027-01-02 15:14:44',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":4,"timeToFirstTokenMs":4}}');
