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
INSERT INTO "session" VALUES('ses_d29091b10ffeP754zh7SoI2ZrN','global',NULL,NULL,'clever-lagoon','/tmp/demo/shop','tmp/demo/shop','New session - 2027-01-02T15:13:54.415Z','7.7.7',NULL,0,0,0,NULL,NULL,3.59999999999999946778e-03,600,120,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"suggest","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','code','{"id":"claude-sonnet-4-5","providerID":"anthropic","variant":"default"}',1798902834415,1798902842188,NULL,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d6f6f15b001X6x04NflSt9Z21','ses_d29091b10ffeP754zh7SoI2ZrN',1798902837595,1798902841942,'{"role":"user","time":{"created":1798902837595},"agent":"code","model":{"providerID":"anthropic","modelID":"claude-sonnet-4-5"},"summary":{"diffs":[]}}');
INSERT INTO "message" VALUES('msg_2d6f6f6a1001Pesg7XfPOiBywa','ses_d29091b10ffeP754zh7SoI2ZrN',1798902838945,1798902840282,'{"parentID":"msg_2d6f6f15b001X6x04NflSt9Z21","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902838945,"completed":1798902840276},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d6f6fbea001N3UIFyH2A3KhDI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902840298,1798902840975,'{"parentID":"msg_2d6f6f15b001X6x04NflSt9Z21","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902840298,"completed":1798902840974},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d6f6fea8001FMB42odwlDOVaw','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841000,1798902841326,'{"parentID":"msg_2d6f6f15b001X6x04NflSt9Z21","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902841000,"completed":1798902841321},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d6f700080017DOf18CCyMlD0J','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841352,1798902841586,'{"parentID":"msg_2d6f6f15b001X6x04NflSt9Z21","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902841352,"completed":1798902841584},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d6f700f7001lhiCPV8woyV1Xm','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841591,1798902841918,'{"parentID":"msg_2d6f6f15b001X6x04NflSt9Z21","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902841591,"completed":1798902841917},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d6f7024e001Cp5AJKdpjGX5BI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841934,1798902842164,'{"parentID":"msg_2d6f6f15b001X6x04NflSt9Z21","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/tmp/demo/shop","root":"/"},"cost":0.0006,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798902841934,"completed":1798902842163},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d6f6f1b100165sOdB7EMq63XE','msg_2d6f6f15b001X6x04NflSt9Z21','ses_d29091b10ffeP754zh7SoI2ZrN',1798902837686,1798902837687,'{"type":"text","text":"\"What is in the cart?\""}');
INSERT INTO "part" VALUES('prt_2d6f6f847001oh7eNAb5lvqm2f','msg_2d6f6f6a1001Pesg7XfPOiBywa','ses_d29091b10ffeP754zh7SoI2ZrN',1798902839367,1798902839378,'{"type":"step-start","time":{"start":1798902839226}}');
INSERT INTO "part" VALUES('prt_2d6f6f85c001jzuPkpaChWVQe7','msg_2d6f6f6a1001Pesg7XfPOiBywa','ses_d29091b10ffeP754zh7SoI2ZrN',1798902839389,1798902839474,'{"type":"reasoning","text":"The cart is in a file.","time":{"start":1798902839389,"end":1798902839430},"metadata":{"anthropic":{"signature":"EiIKIEugs7wpsP+yf41VmGLZT9A8DP6pJ7Po7C83a8bDDeq+"}}}');
INSERT INTO "part" VALUES('prt_2d6f6f8d50017h3xsZE4q5AFx0','msg_2d6f6f6a1001Pesg7XfPOiBywa','ses_d29091b10ffeP754zh7SoI2ZrN',1798902839510,1798902839596,'{"type":"text","text":"I will look.","time":{"start":1798902839509,"end":1798902839570}}');
INSERT INTO "part" VALUES('prt_2d6f6f93d001bphB4NFdritdOM','msg_2d6f6f6a1001Pesg7XfPOiBywa','ses_d29091b10ffeP754zh7SoI2ZrN',1798902839613,1798902840216,'{"type":"tool","tool":"bash","callID":"toolu_018ZzTLnbsBiWRtAcCEeWrK6","state":{"status":"completed","input":{"command":"sleep 0.2; cat cart.txt; sleep 0.2","description":"Run a command"},"output":"2 apples\n","metadata":{"output":"2 apples\n","exit":0,"description":"Run a command","truncated":false,"approval":{"source":"global","rule":{"permission":"bash","pattern":"*","action":"allow"}}},"title":"Run a command","time":{"start":1798902839642,"end":1798902840215}}}');
INSERT INTO "part" VALUES('prt_2d6f6fbc4001jEep0RYVYY3ucL','msg_2d6f6f6a1001Pesg7XfPOiBywa','ses_d29091b10ffeP754zh7SoI2ZrN',1798902840260,1798902840261,'{"reason":"tool-calls","type":"step-finish","time":{"start":1798902839226,"end":1798902840258,"elapsed":1032},"metrics":{"generation":19.37984496124031,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f6fcdd0015MLfIQWs8nVZxj','msg_2d6f6fbea001N3UIFyH2A3KhDI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902840541,1798902840543,'{"type":"step-start","time":{"start":1798902840497}}');
INSERT INTO "part" VALUES('prt_2d6f6fce0001rXRTtx97kw0IRO','msg_2d6f6fbea001N3UIFyH2A3KhDI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902840544,1798902840936,'{"type":"tool","tool":"bash","callID":"toolu_01SgTsZm71unolGW9EUiSsPu","state":{"status":"completed","input":{"command":"sleep 0.2; cat missing.txt || { sleep 0.2; exit 3; }","description":"Run a command"},"output":"cat: missing.txt: No such file or directory\n","metadata":{"output":"cat: missing.txt: No such file or directory\n","exit":3,"description":"Run a command","truncated":false,"approval":{"source":"global","rule":{"permission":"bash","pattern":"*","action":"allow"}}},"title":"Run a command","time":{"start":1798902840547,"end":1798902840935}}}');
INSERT INTO "part" VALUES('prt_2d6f6fe880015z9ehyYffisIu8','msg_2d6f6fbea001N3UIFyH2A3KhDI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902840968,1798902840969,'{"reason":"tool-calls","type":"step-finish","time":{"start":1798902840497,"end":1798902840967,"elapsed":470},"metrics":{"generation":42.5531914893617,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f6ff6d001r5p6Zk7eKIAHVZ','msg_2d6f6fea8001FMB42odwlDOVaw','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841201,1798902841202,'{"type":"step-start","time":{"start":1798902841134}}');
INSERT INTO "part" VALUES('prt_2d6f6ff7400102xq4GSKessBIg','msg_2d6f6fea8001FMB42odwlDOVaw','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841204,1798902841212,'{"type":"tool","tool":"write","callID":"toolu_01FHVr2qnEp6NNcxozWAaXBa","state":{"status":"completed","input":{"filePath":"/tmp/demo/shop/note.txt","content":"one\n"},"output":"Wrote file successfully.","metadata":{"diagnostics":{},"filepath":"/tmp/demo/shop/note.txt","exists":false,"diff":"Index: /tmp/demo/shop/note.txt\n===================================================================\n--- /tmp/demo/shop/note.txt\n+++ /tmp/demo/shop/note.txt\n@@ -0,0 +1,1 @@\n+one\n","filediff":{"file":"/tmp/demo/shop/note.txt","patch":"Index: /tmp/demo/shop/note.txt\n===================================================================\n--- /tmp/demo/shop/note.txt\n+++ /tmp/demo/shop/note.txt\n@@ -0,0 +1,1 @@\n+one\n","additions":1,"deletions":0},"truncated":false,"approval":{"source":"agent","agent":"code","rule":{"permission":"*","pattern":"*","action":"allow"}}},"title":"tmp/demo/shop/note.txt","time":{"start":1798902841208,"end":1798902841211}}}');
INSERT INTO "part" VALUES('prt_2d6f6ffcf0014LUsPqI98KaJRq','msg_2d6f6fea8001FMB42odwlDOVaw','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841295,1798902841296,'{"reason":"tool-calls","type":"step-finish","time":{"start":1798902841134,"end":1798902841294,"elapsed":160},"metrics":{"generation":125,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f700a00012tyaf1LQzmkjMj','msg_2d6f700080017DOf18CCyMlD0J','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841505,1798902841505,'{"type":"step-start","time":{"start":1798902841483}}');
INSERT INTO "part" VALUES('prt_2d6f700a3001ePdw4zc77RlvwS','msg_2d6f700080017DOf18CCyMlD0J','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841507,1798902841556,'{"type":"tool","tool":"read","callID":"toolu_013gJZ4GA2DGN0opWVluA6qm","state":{"status":"completed","input":{"filePath":"/tmp/demo/shop/note.txt"},"output":"<path>/tmp/demo/shop/note.txt</path>\n<type>file</type>\n<content>\n1: one\n\n(End of file - total 1 lines)\n</content>","metadata":{"preview":"one","truncated":false,"loaded":[],"display":{"type":"file","path":"/tmp/demo/shop/note.txt","text":"one","lineStart":1,"lineEnd":1,"totalLines":1,"truncated":false},"approval":{"source":"agent","agent":"code","rule":{"permission":"read","pattern":"*","action":"allow"}}},"title":"tmp/demo/shop/note.txt","time":{"start":1798902841511,"end":1798902841556}}}');
INSERT INTO "part" VALUES('prt_2d6f700e8001mX7idFetCwKC86','msg_2d6f700080017DOf18CCyMlD0J','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841576,1798902841577,'{"reason":"tool-calls","type":"step-finish","time":{"start":1798902841483,"end":1798902841575,"elapsed":92},"metrics":{"generation":217.3913043478261,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f701ea001SwPZrJ5vK71kOb','msg_2d6f700f7001lhiCPV8woyV1Xm','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841834,1798902841835,'{"type":"step-start","time":{"start":1798902841788}}');
INSERT INTO "part" VALUES('prt_2d6f701ec001Qv0wp4DlBvWAzm','msg_2d6f700f7001lhiCPV8woyV1Xm','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841836,1798902841869,'{"type":"tool","tool":"edit","callID":"toolu_01e0GVLSbLiiFTZ8evwalyDy","state":{"status":"completed","input":{"filePath":"/tmp/demo/shop/note.txt","oldString":"one","newString":"two"},"output":"Edit applied successfully.","metadata":{"diagnostics":{},"diff":"Index: /tmp/demo/shop/note.txt\n===================================================================\n--- /tmp/demo/shop/note.txt\n+++ /tmp/demo/shop/note.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n","filediff":{"file":"/tmp/demo/shop/note.txt","patch":"Index: /tmp/demo/shop/note.txt\n===================================================================\n--- /tmp/demo/shop/note.txt\n+++ /tmp/demo/shop/note.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n","additions":1,"deletions":1},"truncated":false,"approval":{"source":"agent","agent":"code","rule":{"permission":"*","pattern":"*","action":"allow"}}},"title":"tmp/demo/shop/note.txt","time":{"start":1798902841841,"end":1798902841868}}}');
INSERT INTO "part" VALUES('prt_2d6f70224001oLm2eFO8A9kYq9','msg_2d6f700f7001lhiCPV8woyV1Xm','ses_d29091b10ffeP754zh7SoI2ZrN',1798902841893,1798902841897,'{"reason":"tool-calls","type":"step-finish","time":{"start":1798902841788,"end":1798902841891,"elapsed":104},"metrics":{"generation":192.30769230769232,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
INSERT INTO "part" VALUES('prt_2d6f702e1001FAzl9PXPuCxaM7','msg_2d6f7024e001Cp5AJKdpjGX5BI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902842081,1798902842082,'{"type":"step-start","time":{"start":1798902842067}}');
INSERT INTO "part" VALUES('prt_2d6f702e3001UwEyiW7QfLsgY2','msg_2d6f7024e001Cp5AJKdpjGX5BI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902842083,1798902842090,'{"type":"text","text":"The cart holds two apples.","time":{"start":1798902842083,"end":1798902842085}}');
INSERT INTO "part" VALUES('prt_2d6f7030a0018aGKApASiojeuj','msg_2d6f7024e001Cp5AJKdpjGX5BI','ses_d29091b10ffeP754zh7SoI2ZrN',1798902842123,1798902842123,'{"reason":"stop","type":"step-finish","time":{"start":1798902842067,"end":1798902842121,"elapsed":54},"metrics":{"generation":370.3703703703704,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0.0006}');
