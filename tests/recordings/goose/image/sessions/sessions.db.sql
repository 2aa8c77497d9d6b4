CREATE TABLE schema_version (
                version INTEGER PRIMARY KEY,
                applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "schema_version" VALUES(16,'2027-01-02 15:14:46');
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
INSERT INTO "sessions" VALUES('20270102_1','ok','',0,'user','/tmp/demo/shop','2027-01-02 15:14:46','2027-01-02 15:14:47','{"enabled_extensions.v0":{"extensions":[{"type":"platform","name":"analyze","description":"Analyze code structure with tree-sitter: directory overviews, file details, symbol call graphs","display_name":"Analyze","bundled":true},{"type":"platform","name":"skills","description":"Discover and provide skill instructions from filesystem and builtins","display_name":"Skills","bundled":true},{"type":"platform","name":"apps","description":"Create and manage custom Goose apps through chat. Apps are HTML/CSS/JavaScript and run in sandboxed windows.","display_name":"Apps","bundled":true},{"type":"platform","name":"Extension Manager","description":"Enable extension management tools for discovering, enabling, and disabling extensions","display_name":"Extension Manager","bundled":true},{"type":"platform","name":"tom","description":"Inject custom context into every turn via GOOSE_MOIM_MESSAGE_TEXT and GOOSE_MOIM_MESSAGE_FILE environment variables","display_name":"Top Of Mind","bundled":true},{"type":"platform","name":"developer","description":"Write and edit files, and execute shell commands","display_name":"Developer","bundled":true},{"type":"platform","name":"summon","description":"Load knowledge and delegate tasks to subagents","display_name":"Summon","bundled":true}]}}',120,100,20,NULL,NULL,240,200,40,0,0,0.0012,NULL,NULL,NULL,'anthropic','{"model_name":"claude-sonnet-4-5","temperature":null,"max_tokens":64000,"toolshim":false,"toolshim_model":null,"reasoning":true,"supports_vision":true}','auto',NULL,NULL,NULL);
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
INSERT INTO "messages" VALUES(1,'msg_439ea76f-aec2-4977-9109-e1ed3497cd2e','20270102_1','user','[{"type":"text","text":"What is in apple.png?"}]',1798902886,'2027-01-02 15:14:46',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(2,'msg_64ec4aa5-894a-4244-b71e-8c9ed80c6595','20270102_1','user','[{"type":"text","text":"<turn-context>\n<current-time>2027-01-02 15:14:00 +00:00</current-time>\n<working-directory>/tmp/demo/shop</working-directory>\n</turn-context>"}]',1798902887,'2027-01-02 15:14:47',NULL,'{"userVisible":false,"agentVisible":true,"turnContext":true}');
INSERT INTO "messages" VALUES(3,'msg_01NeN03PpkwQfQT46fHeI6mX','20270102_1','assistant','[{"type":"toolRequest","id":"toolu_01curTjoyVgLOIkqWktw7Vj4","toolCall":{"status":"success","value":{"name":"read_image","arguments":{"source":"/tmp/demo/shop/apple.png"}}},"_meta":{"goose.toolCall.providerIndex":0,"goose_extension":"developer"}}]',1798902887,'2027-01-02 15:14:47',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":17,"timeToFirstTokenMs":16}}');
INSERT INTO "messages" VALUES(4,'msg_6763dfe2-04b0-47c8-ba86-186343c255f3','20270102_1','user','[{"type":"toolResponse","id":"toolu_01curTjoyVgLOIkqWktw7Vj4","toolResult":{"status":"success","value":{"resultType":"complete","content":[{"type":"text","text":"Loaded image from /tmp/demo/shop/apple.png (99 bytes, image/png, 32x32).","annotations":{"priority":0.0}},{"type":"image","data":"iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAKklEQVR4nGO4oKBAU8QwasGoBaMWjFowasGoBaMWjFowasGoBaMWDBULAE7YQD0suIYSAAAAAElFTkSuQmCC","mimeType":"image/png"}],"structuredContent":{"source":"/tmp/demo/shop/apple.png","mimeType":"image/png","width":32,"height":32,"bytes":99,"originalWidth":32,"originalHeight":32,"crop":null},"isError":false}}}]',1798902887,'2027-01-02 15:14:47',NULL,'{"userVisible":true,"agentVisible":true}');
INSERT INTO "messages" VALUES(5,'msg_01h2K11ZtPeSqQC6VEyXJJcO','20270102_1','assistant','[{"type":"text","text":"A red square."}]',1798902887,'2027-01-02 15:14:47',NULL,'{"userVisible":true,"agentVisible":true,"inference":{"provider":"anthropic","requestedModel":"claude-sonnet-4-5"},"usage":{"inputTokens":100,"outputTokens":20,"totalTokens":120,"cost":0.0006,"costSource":"estimated","elapsedMs":3,"timeToFirstTokenMs":2}}');
