CREATE TABLE `session_v2` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `fork_session_id` text,
          `fork_boundary` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_busy` integer,
          `time_idle` integer,
          `time_viewed` integer,
          `idle_outcome` text,
          `time_compacting` integer,
          `time_archived` integer,
          `time_suspended` integer,
          `resume_attempts` integer DEFAULT 0 NOT NULL,
          CONSTRAINT `fk_session_v2_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session_v2" VALUES('ses_d2909604bffeBdc895ZIwNYNul','2c511772926e6bea7ac126b4c555d6e2be7a24bb',NULL,NULL,NULL,NULL,'cosmic-lagoon','/tmp/demo/shop','','ok','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,3.61999999999999952024e-03,700,140,0,0,0,NULL,NULL,NULL,NULL,1798902817503,1798902818988,1798902817681,1798902818990,NULL,'succeeded',NULL,NULL,NULL,0);
CREATE TABLE `session_message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `type` text NOT NULL,
          `seq` integer NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_session_message_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session_message" VALUES('msg_2d6f6a30d001Ujj6wenELGMZ7q','ses_d2909604bffeBdc895ZIwNYNul','user',4,1798902817706,1798902817706,'{"time":{"created":1798902817706},"text":"\"What is in the cart?\"","files":[]}');
INSERT INTO "session_message" VALUES('msg_2d6f6a3bc001x7AxEOT2os9ZGy','ses_d2909604bffeBdc895ZIwNYNul','assistant',5,1798902817739,1798902818282,'{"time":{"created":1798902817739,"streamed":1798902817831,"completed":1798902818277},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"reasoning","text":"The cart is in a file.","native":{"signature":"EiIKIEugs7wpsP+yf41VmGLZT9A8DP6pJ7Po7C83a8bDDeq+"},"time":{"created":1798902817783,"completed":1798902817792}},{"type":"text","text":"I will look."},{"type":"tool","id":"toolu_01HbKuTjfDLyBbjvyLHUzEBm","name":"shell","executed":false,"state":{"status":"completed","input":{"command":"sleep 0.2; cat cart.txt; sleep 0.2"},"content":[{"type":"text","text":"2 apples\n"}],"metadata":{"status":"completed","truncated":false,"exit":0}},"time":{"created":1798902817811,"ran":1798902817827,"completed":1798902818274}}],"finish":"tool-calls","rawFinish":"tool_use","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6a5f6001yJ2h3tgEIbnp1J','ses_d2909604bffeBdc895ZIwNYNul','assistant',18,1798902818301,1798902818782,'{"time":{"created":1798902818301,"streamed":1798902818353,"completed":1798902818781},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"tool","id":"toolu_01l6pINCY1zlRU2QhCa6UQTW","name":"shell","executed":false,"state":{"status":"completed","input":{"command":"sleep 0.2; cat missing.txt || { sleep 0.2; exit 3; }"},"content":[{"type":"text","text":"cat: missing.txt: No such file or directory\n"},{"type":"text","text":"Exited with code 3"}],"metadata":{"status":"completed","truncated":false,"exit":3}},"time":{"created":1798902818313,"ran":1798902818320,"completed":1798902818778}}],"finish":"tool-calls","rawFinish":"tool_use","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6a7eb001fKOA018WCK9YZ9','ses_d2909604bffeBdc895ZIwNYNul','assistant',25,1798902818806,1798902818851,'{"time":{"created":1798902818806,"streamed":1798902818832,"completed":1798902818850},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"tool","id":"toolu_01rwH80qgcqabJ7Rf1XwuyDx","name":"write","executed":false,"state":{"status":"completed","input":{"path":"/tmp/demo/shop/note.txt","content":"one\n"},"content":[{"type":"text","text":"Created file successfully: note.txt"}],"metadata":{"truncated":false}},"time":{"created":1798902818822,"ran":1798902818830,"completed":1798902818842}}],"finish":"tool-calls","rawFinish":"tool_use","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6a82f001IlyjUGeU6rdNd8','ses_d2909604bffeBdc895ZIwNYNul','assistant',32,1798902818877,1798902818920,'{"time":{"created":1798902818877,"streamed":1798902818910,"completed":1798902818919},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"tool","id":"toolu_01FZnyVUOWzzflZDoJI9NOae","name":"read","executed":false,"state":{"status":"completed","input":{"path":"/tmp/demo/shop/note.txt"},"content":[{"type":"text","text":"Read file /tmp/demo/shop/note.txt, lines 1-1\n1: one"}],"metadata":{"truncated":false}},"time":{"created":1798902818886,"ran":1798902818898,"completed":1798902818918}}],"finish":"tool-calls","rawFinish":"tool_use","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6a873001jmvQlSz0tY5aEo','ses_d2909604bffeBdc895ZIwNYNul','assistant',39,1798902818938,1798902818965,'{"time":{"created":1798902818938,"streamed":1798902818954,"completed":1798902818961},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"tool","id":"toolu_016XOCPqXG6QOLfigxsRcUO9","name":"edit","executed":false,"state":{"status":"completed","input":{"path":"/tmp/demo/shop/note.txt","oldString":"one","newString":"two"},"content":[{"type":"text","text":"Edited note.txt (1 replacement)"}],"metadata":{"files":[{"file":"note.txt","patch":"Index: note.txt\n===================================================================\n--- note.txt\n+++ note.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n","status":"modified","additions":1,"deletions":1}],"truncated":false}},"time":{"created":1798902818948,"ran":1798902818953,"completed":1798902818960}}],"finish":"tool-calls","rawFinish":"tool_use","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6a899001Z99b2sDXalG4Mn','ses_d2909604bffeBdc895ZIwNYNul','assistant',46,1798902818976,1798902818989,'{"time":{"created":1798902818976,"streamed":1798902818987,"completed":1798902818988},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"text","text":"The cart holds two apples."}],"finish":"stop","rawFinish":"end_turn","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6a8ae001AXLeLq72MXmDdn','ses_d2909604bffeBdc895ZIwNYNul','idle',51,1798902818990,1798902818991,'{"time":{"created":1798902818990},"outcome":"succeeded"}');
CREATE TABLE `session_part` (
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `ordinal` integer NOT NULL,
          `type` text NOT NULL,
          `call_id` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `session_part_pk` PRIMARY KEY(`message_id`, `ordinal`),
          CONSTRAINT `fk_session_part_message_id_session_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `session_message`(`id`) ON DELETE CASCADE,
          CONSTRAINT `fk_session_part_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `blob` (
          `hash` text PRIMARY KEY,
          `mime` text NOT NULL,
          `bytes` integer NOT NULL,
          `width` integer,
          `height` integer,
          `data` blob NOT NULL,
          `time_created` integer NOT NULL
        );
