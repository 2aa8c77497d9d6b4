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
INSERT INTO "session_v2" VALUES('ses_d29093319ffeddOM2UkvRGkcZo','2c511772926e6bea7ac126b4c555d6e2be7a24bb',NULL,NULL,NULL,NULL,'calm-moon','/tmp/demo/shop','','ok','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.00122,300,60,0,0,0,NULL,NULL,NULL,NULL,1798902828318,1798902828836,1798902828544,1798902828838,NULL,'succeeded',NULL,NULL,NULL,0);
INSERT INTO "session_v2" VALUES('ses_d29093162ffejYK9qaswv1Npex','2c511772926e6bea7ac126b4c555d6e2be7a24bb',NULL,'ses_d29093319ffeddOM2UkvRGkcZo',NULL,NULL,'lucky-garden','/tmp/demo/shop','','Count lines','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.0006,100,20,0,0,0,NULL,NULL,'general',NULL,1798902828703,1798902828776,1798902828711,1798902828779,NULL,'succeeded',NULL,NULL,NULL,0);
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
INSERT INTO "session_message" VALUES('msg_2d6f6cd440016P0ZWS2ZkYUSV6','ses_d29093319ffeddOM2UkvRGkcZo','user',4,1798902828562,1798902828564,'{"time":{"created":1798902828562},"text":"\"How long is cart.txt?\"","files":[]}');
INSERT INTO "session_message" VALUES('msg_2d6f6ce2a0011StsfsOxFQyJHh','ses_d29093319ffeddOM2UkvRGkcZo','assistant',5,1798902828598,1798902828787,'{"time":{"created":1798902828598,"streamed":1798902828676,"completed":1798902828786},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"tool","id":"toolu_01uwKemzVsoM19YmWYWbzs8j","name":"subagent","executed":false,"state":{"status":"completed","input":{"agent":"general","description":"Count lines","prompt":"Count the lines of cart.txt."},"content":[{"type":"text","text":"<subagent sessionID=\"ses_d29093162ffejYK9qaswv1Npex\" state=\"completed\">\nIt has 1 line.\n</subagent>"}],"metadata":{"sessionID":"ses_d29093162ffejYK9qaswv1Npex","status":"completed","truncated":false}},"time":{"created":1798902828654,"ran":1798902828664,"completed":1798902828783}}],"finish":"tool-calls","rawFinish":"tool_use","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6cea1002iOtRzr03P79rUo','ses_d29093162ffejYK9qaswv1Npex','user',4,1798902828729,1798902828729,'{"time":{"created":1798902828729},"text":"You are a subagent spawned by another session.\nCount the lines of cart.txt."}');
INSERT INTO "session_message" VALUES('msg_2d6f6cec0001ktbO8N0sWkU5OQ','ses_d29093162ffejYK9qaswv1Npex','assistant',5,1798902828747,1798902828777,'{"time":{"created":1798902828747,"streamed":1798902828775,"completed":1798902828776},"agent":"general","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"text","text":"It has 1 line."}],"finish":"stop","rawFinish":"end_turn","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6ceeb001hNYwJU1yMDKAd9','ses_d29093162ffejYK9qaswv1Npex','idle',10,1798902828779,1798902828780,'{"time":{"created":1798902828779},"outcome":"succeeded"}');
INSERT INTO "session_message" VALUES('msg_2d6f6ceff001IxuKTcuu0imsiG','ses_d29093319ffeddOM2UkvRGkcZo','assistant',14,1798902828804,1798902828837,'{"time":{"created":1798902828804,"streamed":1798902828834,"completed":1798902828836},"agent":"build","model":{"id":"claude-sonnet-4-5","providerID":"anthropic"},"content":[{"type":"text","text":"One line."}],"finish":"stop","rawFinish":"end_turn","cost":0.0006,"tokens":{"input":100,"output":20,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO "session_message" VALUES('msg_2d6f6cf26001jEA8hk54Kuy6lF','ses_d29093319ffeddOM2UkvRGkcZo','idle',19,1798902828838,1798902828839,'{"time":{"created":1798902828838},"outcome":"succeeded"}');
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
