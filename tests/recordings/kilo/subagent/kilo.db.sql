CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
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
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d2908a1f7ffe0lK6P0BagE0Opd','global',NULL,NULL,'hidden-canyon','/tmp/demo/shop','tmp/demo/shop','New session - 2027-01-02T15:14:25.417Z','7.7.7',NULL,0,0,0,NULL,NULL,0.0012,200,40,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"suggest","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','code','{"id":"claude-sonnet-4-5","providerID":"anthropic","variant":"default"}',1798902865417,1798902875415,NULL,NULL);
INSERT INTO "session" VALUES('ses_d29088559ffer3KebA04BDVjqz','global',NULL,'ses_d2908a1f7ffe0lK6P0BagE0Opd','misty-otter','/tmp/demo/shop','tmp/demo/shop','Count lines (@general subagent)','7.7.7',NULL,0,0,0,NULL,NULL,0.0006,100,20,0,0,0,NULL,'[{"permission":"suggest","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"},{"permission":"repo_clone","action":"deny","pattern":"*"},{"permission":"question","action":"deny","pattern":"*"},{"permission":"task","action":"deny","pattern":"*"}]','general','{"id":"claude-sonnet-4-5","providerID":"anthropic","variant":"default"}',1798902872742,1798902874202,NULL,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d6f76e310017ucxPjfIt2I5KV','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902869553,1798902875431,'{"role":"user","time":{"created":1798902869553},"agent":"code","model":{"providerID":"anthropic","modelID":"claude-sonnet-4-5"},"summary":{"diffs":[]}}');
INSERT INTO "message" VALUES('msg_2d6f77655001tBnkkgAueVo9Pm','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902871637,1798902874304,'{"parentID":"msg_2d6f76e310017ucxPjfIt2I5KV","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0012,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902871637,"completed":1798902874304},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d6f77b31001eWeqC0JGynq7vh','ses_d29088559ffer3KebA04BDVjqz',1798902872983,1798902874215,'{"role":"user","time":{"created":1798902872983},"tools":{"question":false,"task":false},"agent":"general","model":{"providerID":"anthropic","modelID":"claude-sonnet-4-5"},"summary":{"diffs":[]}}');
INSERT INTO "message" VALUES('msg_2d6f77c66001EyDVXGuuy5bgPm','ses_d29088559ffer3KebA04BDVjqz',1798902873190,1798902874068,'{"parentID":"msg_2d6f77b31001eWeqC0JGynq7vh","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902873190,"completed":1798902874067},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2d6f780ce0019MPy1rTpj2xdy0','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902874318,1798902875373,'{"parentID":"msg_2d6f76e310017ucxPjfIt2I5KV","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902874318,"completed":1798902875372},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d6f76eaf001bpfJqUa59WZAvX','msg_2d6f76e310017ucxPjfIt2I5KV','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902869702,1798902869706,'{"type":"text","text":"\"How long is cart.txt?\""}');
INSERT INTO "part" VALUES('prt_2d6f77aad001rfLNeyAuGYDiw8','msg_2d6f77655001tBnkkgAueVo9Pm','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902872750,1798902872751,'{"type":"step-start","time":{"start":1798902872652}}');
INSERT INTO "part" VALUES('prt_2d6f77ab1001bxilkdAG1iRIbs','msg_2d6f77655001tBnkkgAueVo9Pm','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902872753,1798902874132,'{"type":"tool","tool":"task","callID":"toolu_01iUh8FYItRGdJENYr5NZ9nY","state":{"status":"completed","input":{"description":"Count lines","prompt":"Count the lines of cart.txt.","subagent_type":"general"},"output":"<task id=\"ses_d29088559ffer3KebA04BDVjqz\" state=\"completed\">\n<task_result>\nIt has 1 line.\n</task_result>\n</task>","metadata":{"parentSessionId":"ses_d2908a1f7ffe0lK6P0BagE0Opd","sessionId":"ses_d29088559ffer3KebA04BDVjqz","model":{"modelID":"claude-sonnet-4-5","providerID":"anthropic"},"truncated":false,"approval":{"source":"agent","agent":"code","rule":{"permission":"*","pattern":"*","action":"allow"}}},"title":"Count lines","time":{"start":1798902872764,"end":1798902874131}}}');
INSERT INTO "part" VALUES('prt_2d6f77bf0001XpxPIQw8O9j5dA','msg_2d6f77b31001eWeqC0JGynq7vh','ses_d29088559ffer3KebA04BDVjqz',1798902873091,1798902873092,'{"type":"text","text":"Count the lines of cart.txt."}');
INSERT INTO "part" VALUES('prt_2d6f77f7d001fn3gIGXneOVKqs','msg_2d6f77c66001EyDVXGuuy5bgPm','ses_d29088559ffer3KebA04BDVjqz',1798902873981,1798902873982,'{"type":"step-start","time":{"start":1798902873947}}');
INSERT INTO "part" VALUES('prt_2d6f77f840010W31XhvQUtJ1bp','msg_2d6f77c66001EyDVXGuuy5bgPm','ses_d29088559ffer3KebA04BDVjqz',1798902873988,1798902873998,'{"type":"text","text":"It has 1 line.","time":{"start":1798902873988,"end":1798902873998}}');
INSERT INTO "part" VALUES('prt_2d6f77fc4001aKc1g5YnsQc7pt','msg_2d6f77c66001EyDVXGuuy5bgPm','ses_d29088559ffer3KebA04BDVjqz',1798902874052,1798902874053,'{"reason":"stop","type":"step-finish","time":{"start":1798902873947,"end":1798902874051,"elapsed":104},"metrics":{"generation":192.30769230769232,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f780ad001ksYzlW2Uuov2Xc','msg_2d6f77655001tBnkkgAueVo9Pm','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902874285,1798902874290,'{"reason":"tool-calls","type":"step-finish","time":{"start":1798902872652,"end":1798902874284,"elapsed":1632},"metrics":{"generation":12.254901960784315,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f78426001nKXXrR6rcpe7FU','msg_2d6f780ce0019MPy1rTpj2xdy0','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902875174,1798902875175,'{"type":"step-start","time":{"start":1798902875050}}');
INSERT INTO "part" VALUES('prt_2d6f7842d001R3rPAM7YJYQ22p','msg_2d6f780ce0019MPy1rTpj2xdy0','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902875182,1798902875184,'{"type":"text","text":"One line.","time":{"start":1798902875181,"end":1798902875183}}');
INSERT INTO "part" VALUES('prt_2d6f784a7001m3UZ83ugD9WeNY','msg_2d6f780ce0019MPy1rTpj2xdy0','ses_d2908a1f7ffe0lK6P0BagE0Opd',1798902875303,1798902875304,'{"reason":"stop","type":"step-finish","time":{"start":1798902875050,"end":1798902875302,"elapsed":252},"metrics":{"generation":79.36507936507937,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
