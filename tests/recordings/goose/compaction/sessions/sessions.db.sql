CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2027-01-02 15:14:47');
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
INSERT INTO "sessions" VALUES('20270102_1','ok','',0,'user','/tmp/demo/shop','2027-01-02 15:14:47','2027-01-02 15:14:49','{"enabled_extensions.v0":{"extensions":[{"type":"platform","name":"developer","description":"Write and edit files, and execute shell commands","display_name":"Developer","bundled":true},{"type":"platform","name":"skills","description":"Discover and provide skill instructions from filesystem and builtins","display_name":"Skills","bundled":true},{"type":"platform","name":"tom","description":"Inject custom context into every turn via GOOSE_MOIM_MESSAGE_TEXT and GOOSE_MOIM_MESSAGE_FILE environment variables","display_name":"Top Of Mind","bundled":true},{"type":"platform","name":"summon","description":"Load knowledge and delegate tasks to subagents","display_name":"Summon","bundled":true},{"type":"platform","name":"apps","description":"Create and manage custom Goose apps through chat. Apps are HTML/CSS/JavaScript and run in sandboxed windows.","display_name":"Apps","bundled":true},{"type":"platform","name":"Extension Manager","description":"Enable extension management tools for discovering, enabling, and disabling extensions","display_name":"Extension Manager","bundled":true},{"type":"platform","name":"analyze","description":"Analyze code structure with tree-sitter: directory overviews, file details, symbol call graphs","display_name":"Analyze","bundled":true}]}}',120,100,20,NULL,NULL,480,400,80,0,0,0.0024,NULL,NULL,NULL,'anthropic','{"model_name":"claude-sonnet-4-5","temperature":null,"max_tokens":64000,"toolshim":false,"toolshim_model":null,"reasoning":true,"supports_vision":true}','auto',NULL,NULL,NULL);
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
INSERT INTO "messages" VALUES(7,'msg_491a2b98-8684-4835-b4e2-c779bf8927df','20270102_1','user','[{"type":"text","text":"What is in the cart?"}]',1798902887,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(8,'msg_eca7dbed-1889-4547-b656-6e5d90bb0ce2','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":false,"agentVisible":false,"turnContext":true}');
INSERT INTO "messages" VALUES(9,'msg_01fRr8whDfNiLwU6oAiJWogU','20270102_1','assistant','[{"type":"thinking","thinking":"A question about the cart.","signature":"EiIKIGY9bPu24GsVu35eFpkuxzJGaFjcu/umPItTbfbp8k4H"},{"type":"text","text":"The cart holds two apples."}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":14,"timeToFirstTokenMs":6}}');
INSERT INTO "messages" VALUES(10,'msg_dabd64e4-8931-4788-86b2-85f0d74e27ee','20270102_1','user','[{"type":"text","text":"And what is the total?"}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(11,'msg_4c165267-be1e-45cf-806f-2b281bb15927','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":false,"agentVisible":false,"turnContext":true}');
INSERT INTO "messages" VALUES(12,'msg_019mhxVEh6f88yuHMqtVHf6N','20270102_1','assistant','[{"type":"text","text":"The total is 3."}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":false,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":13,"timeToFirstTokenMs":13}}');
INSERT INTO "messages" VALUES(13,'msg_01Jt0pmoxzgoWTe7c3oOxIyJ','20270102_1','user','[{"type":"text","text":"In short: the cart holds two apples, at 3 in all."}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":false,"agentVisible":true}');
INSERT INTO "messages" VALUES(14,'msg_20270102_1_a63ec59c-4e40-4338-a81d-7017b870e246','20270102_1','assistant','[{"type":"text","text":"Your context was compacted at the user''s request. The previous message contains a summary of the conversation so far.\nDo not mention that you read a summary or that conversation summarization occurred.\nJust continue the conversation naturally based on the summarized context."}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":false,"agentVisible":true}');
INSERT INTO "messages" VALUES(15,'msg_45fe4298-160a-4399-9604-5f9f5f52ab87','20270102_1','user','[{"type":"text","text":"/compact"}]',1798902888,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(16,'msg_37d77f7a-81fd-448c-ab38-c9a884c305e4','20270102_1','assistant','[{"type":"text","text":"Compaction complete"}]',1798902889,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":false}');
INSERT INTO "messages" VALUES(17,'msg_43f23414-dba4-4e5e-ae61-b6d1a03696c9','20270102_1','user','[{"type":"text","text":"Add a pear."}]',1798902889,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(18,'msg_2c901896-050a-4090-88bc-85f4b458ce34','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902889,'2027-01-02 15:14:49',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(19,'msg_014L4NoKlUoqy2dAzLPsDVtF','20270102_1','assistant','[{"type":"text","text":"Added."}]',1798902889,'2027-01-02 15:14:49',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":7,"timeToFirstTokenMs":7}}');
