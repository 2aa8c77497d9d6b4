CREATE TABLE session_nodes (
  session_key TEXT NOT NULL PRIMARY KEY,
  current_session_id TEXT NOT NULL,
  entry_json TEXT NOT NULL,
  legacy_acp_migration_json TEXT,
  entry_valid INTEGER NOT NULL DEFAULT 0 CHECK (entry_valid IN (-1, 0, 1)),
  updated_at INTEGER NOT NULL,
  status TEXT CHECK (status IS NULL OR status IN ('running', 'done', 'failed', 'killed', 'timeout')),
  created_at INTEGER,
  created_via TEXT CHECK (created_via IS NULL OR created_via IN ('operator', 'spawn', 'channel', 'cron', 'talk', 'run', 'plugin', 'internal')),
  created_actor_type TEXT CHECK (created_actor_type IS NULL OR created_actor_type IN ('human', 'agent', 'system')),
  created_actor_id TEXT,
  owner_actor_type TEXT,
  owner_actor_id TEXT,
  owner_assigned_by_type TEXT,
  owner_assigned_by_id TEXT,
  owner_assigned_at INTEGER,
  project_id TEXT,
  parent_session_key TEXT,
  spawned_by TEXT,
  fork_source_session_key TEXT,
  fork_source_session_id TEXT,
  fork_source_entry_id TEXT,
  label TEXT,
  display_name TEXT,
  category TEXT,
  icon TEXT,
  pinned_at INTEGER,
  archived_at INTEGER,
  last_read_at INTEGER,
  last_interaction_at INTEGER,
  last_activity_at INTEGER
) STRICT;
INSERT INTO "session_nodes" VALUES('agent:main:explicit:e5f473ef-72b3-499f-af16-1414a5589afc','e5f473ef-72b3-499f-af16-1414a5589afc','{"sessionId":"e5f473ef-72b3-499f-af16-1414a5589afc","updatedAt":1798903655373,"sessionStartedAt":1798903627719,"delivery":{"kind":"none"},"skillsSnapshot":{"prompt":"\n\nThe following skills provide specialized instructions for specific tasks.\nRead a skill''s file at its listed location when the task matches its description.\nWhen a skill file references a relative path, resolve it against the skill directory (parent of SKILL.md / dirname of the path) and use that absolute path in tool commands.\n\n<available_skills>\n[vendor text removed]\n</available_skills>","skills":[{"name":"add-model-provider","skillKey":"add-model-provider"},{"name":"browser-automation","skillKey":"browser-automation"},{"name":"canvas","skillKey":"canvas"},{"name":"clawhub","skillKey":"clawhub"},{"name":"cloud-image-bake","skillKey":"cloud-image-bake"},{"name":"configure-channel","skillKey":"configure-channel"},{"name":"control-ui","skillKey":"control-ui"},{"name":"diagnose-gateway","skillKey":"diagnose-gateway"},{"name":"diagram-maker","skillKey":"diagram-maker"},{"name":"healthcheck","skillKey":"healthcheck"},{"name":"meme-maker","skillKey":"meme-maker","requiredEnv":[]},{"name":"node-connect","skillKey":"node-connect"},{"name":"node-inspect-debugger","skillKey":"node-inspect-debugger","requiredEnv":[]},{"name":"notion","skillKey":"notion","primaryEnv":"NOTION_API_TOKEN","requiredEnv":[]},{"name":"python-debugpy","skillKey":"python-debugpy","requiredEnv":[]},{"name":"skill-creator","skillKey":"skill-creator"},{"name":"spike","skillKey":"spike"},{"name":"taskflow","skillKey":"taskflow"},{"name":"taskflow-inbox-triage","skillKey":"taskflow-inbox-triage"},{"name":"tmux","skillKey":"tmux","requiredEnv":[]},{"name":"visualize","skillKey":"visualize"},{"name":"weather","skillKey":"weather"}],"nodeSkillsEligibility":{"canExec":true},"version":1798903622303,"promptFormatVersion":6},"lastInteractionAt":1798903655371,"activeWriterRunId":"12cfd1cf-52c7-4d4a-996f-3334a4650171","model":"claude-sonnet-4-5","modelProvider":"mock","abortedLastRun":false,"lastActivityAt":1798903655371,"contextTokens":200000,"contextTokensSource":"resolved","agentHarnessId":"openclaw","systemPromptReport":{"source":"run","generatedAt":1798903647030,"sessionId":"e5f473ef-72b3-499f-af16-1414a5589afc","sessionKey":"agent:main:explicit:e5f473ef-72b3-499f-af16-1414a5589afc","provider":"mock","model":"claude-sonnet-4-5","workspaceDir":"/tmp/demo/shop","bootstrapMaxChars":20000,"bootstrapTotalMaxChars":60000,"bootstrapTruncation":{"warningMode":"always","warningShown":false,"truncatedFiles":0,"nearLimitFiles":0,"totalNearLimit":false},"sandbox":{"mode":"off","sandboxed":false},"systemPrompt":{"chars":29259,"hash":"a01509c38cb2ca113c9352401dc683cde551c9f1ff94222c5dc8eb76d6df96bb","projectContextChars":964,"nonProjectContextChars":28295},"injectedWorkspaceFiles":[{"name":"AGENTS.md","path":"/tmp/demo/shop/AGENTS.md","missing":true,"rawChars":0,"injectedChars":47,"truncated":false},{"name":"SOUL.md","path":"/tmp/demo/shop/SOUL.md","missing":true,"rawChars":0,"injectedChars":45,"truncated":false},{"name":"IDENTITY.md","path":"/tmp/demo/shop/IDENTITY.md","missing":true,"rawChars":0,"injectedChars":49,"truncated":false},{"name":"BOOTSTRAP.md","path":"/tmp/demo/shop/BOOTSTRAP.md","missing":true,"rawChars":0,"injectedChars":0,"truncated":false}],"skills":{"promptChars":6896,"hash":"945f6e12145a1ff683cfd1391f31dbe0f8389adc163c7feee1917d8e2993d0ca","entries":[{"name":"add-model-provider","blockChars":310},{"name":"browser-automation","blockChars":324},{"name":"canvas","blockChars":243},{"name":"clawhub","blockChars":313},{"name":"cloud-image-bake","blockChars":296},{"name":"configure-channel","blockChars":298},{"name":"control-ui","blockChars":349},{"name":"diagnose-gateway","blockChars":290},{"name":"diagram-maker","blockChars":275},{"name":"healthcheck","blockChars":287},{"name":"meme-maker","blockChars":260},{"name":"node-connect","blockChars":344},{"name":"node-inspect-debugger","blockChars":286},{"name":"notion","blockChars":281},{"name":"python-debugpy","blockChars":274},{"name":"skill-creator","blockChars":293},{"name":"spike","blockChars":260},{"name":"taskflow","blockChars":293},{"name":"taskflow-inbox-triage","blockChars":319},{"name":"tmux","blockChars":278},{"name":"visualize","blockChars":291},{"name":"weather","blockChars":298}]},"tools":{"listChars":0,"schemaChars":11280,"entries":[{"name":"ls","summaryChars":192,"summaryHash":"90bdd7a772f66ad236d45f18e28ee873b8c795fe219804f2c19074a867423e20","schemaChars":254,"schemaHash":"ebe8d6a85b7011ec7e0d43a759b3b53b1ce96e682f54a64312b10e89260e9af9","propertiesCount":3},{"name":"read","summaryChars":164,"summaryHash":"d136f5b09e28d671addad4ca800b75b8aa6a36002bc739ead964f618d3e34829","schemaChars":481,"schemaHash":"b1b9b637dfe1dfade40f50c37cf840a298f1992b534cb9425b7470233a6b0cbb","propertiesCount":5},{"name":"edit","summaryChars":130,"summaryHash":"4149500b1f6501ec6450e4c048bdb6844764dd4a888a10846726cbbc7256152e","schemaChars":501,"schemaHash":"adf3140833ca927b84c66c989d6833fdcbd9de011dd2ffc59f9a2c4d3c25f127","propertiesCount":2},{"name":"write","summaryChars":49,"summaryHash":"f9ce3d8ac929a51498c03331b97c59bfaa2bb4d25580a5ddf0102e6a8e173aec","schemaChars":191,"schemaHash":"b61d2da23febf5fbda55e391526f36d283e9e9fb7f1a1dbadcf5c618a0632287","propertiesCount":2},{"name":"apply_patch","summaryChars":71,"summaryHash":"5c1173efe93d080a386a23216bc3e58db2e0033eb3ddea697eb2439938b7cae4","schemaChars":153,"schemaHash":"05521268363ff4f191472c90d69ef08a503ba9acf1d2febc50b3ee68db32ab65","propertiesCount":1},{"name":"exec","summaryChars":503,"summaryHash":"db730359f8e2e0af6b787dd3717ee4d33189b95f908103250e1e203079218503","schemaChars":1242,"schemaHash":"aeabc27dd35e066195bd6dc30a5fd0e3598974789e8784eb7303eee80fe82518","propertiesCount":12},{"name":"process","summaryChars":258,"summaryHash":"c9c81d9c38f731d0efcc810924c78c3161c38524baa561c6f9251638d9e164b2","schemaChars":1164,"schemaHash":"6cf3281369349e15ea532e644c8ec7f94c96fa6a4e3287272c8cfe90b0960516","propertiesCount":12},{"name":"computer","summaryChars":487,"summaryHash":"3da35ad4c561a541b64fce34096453bce4096649e4b591cb5ea6b2909c7d08cb","schemaChars":4807,"schemaHash":"64964c8e2e5c282f6568762221614f2f53d02dff77e72ecc537d073c81a4355d","propertiesCount":54},{"name":"openclaw","summaryChars":350,"summaryHash":"696c508d4eb6281d0454e09f27d5c728cf969829606beba510b6b50e580f7de4","schemaChars":196,"schemaHash":"9956b2b6fde1ca6ca3d035b66217a09c717a6503aa4e59a2ce184dbf67849bd3","propertiesCount":2},{"name":"sessions_yield","summaryChars":337,"summaryHash":"1dddf4158ea2c44cf79c93b483fd18bc48c6e32fe32fafca3fe83b5309310ce8","schemaChars":457,"schemaHash":"6f3649fb583d30499a48925363f0158ecff856d7bc44e9531dd9cbd8c23c6428","propertiesCount":3},{"name":"view_image","summaryChars":251,"summaryHash":"e2376193be463d237e7adf38be13783d31bd56422917718b2dd6f3fd6ed216f2","schemaChars":360,"schemaHash":"d8118d854eb7c2cb3e6ce3b36dc55f653a1a868c02c411f95ace140807ab81a3","propertiesCount":5},{"name":"tool_search","summaryChars":502,"summaryHash":"acdcab138b356606711452241e668c366bdb15428e39a28a94d7be27d7968626","schemaChars":1139,"schemaHash":"0a78304973631f66103ff3f0c767433fdc00fb89d629bd5b12d1ada29940d382","propertiesCount":3},{"name":"tool_describe","summaryChars":92,"summaryHash":"fc74d14dc28e4026dba1a8904339a6bef1ce8118588e0bff809c37be73ce7a02","schemaChars":125,"schemaHash":"8b60055097c87990f29b27c1f82ecea48435ffb1163c486121a2189f118aa0a4","propertiesCount":1},{"name":"tool_call","summaryChars":61,"summaryHash":"0dc569a573cbc94928d868c94a178930879ac898b541cd9009338699a3e7d1fd","schemaChars":210,"schemaHash":"f48bfb0705c11b32ccbdfd456b791ce458604b1f51b1e31f61bc2d7b25ae07b9","propertiesCount":2}]},"currentTurn":{"promptChars":21,"runtimeContextChars":52,"modelOnlyPromptChars":0}},"contextBudgetStatus":{"schemaVersion":1,"source":"pre-prompt-estimate","updatedAt":1798903653099,"provider":"mock","model":"claude-sonnet-4-5","route":"fits","shouldCompact":false,"estimatedPromptTokens":15080,"contextTokenBudget":200000,"promptBudgetBeforeReserve":180000,"reserveTokens":20000,"effectiveReserveTokens":20000,"remainingPromptBudgetTokens":164920,"overflowTokens":0,"toolResultReducibleChars":0,"messageCount":0,"unwindowedMessageCount":0,"sessionId":"e5f473ef-72b3-499f-af16-1414a5589afc"},"inputTokens":200,"outputTokens":40,"cacheRead":0,"cacheWrite":0,"totalTokens":100,"totalTokensFresh":true,"totalTokensVersion":1}',NULL,1,1798903655373,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798903655371,1798903655371);
CREATE TABLE session_windows (
  session_id TEXT NOT NULL PRIMARY KEY,
  session_key TEXT NOT NULL,
  previous_session_id TEXT,
  reason TEXT CHECK (reason IS NULL OR reason IN ('initial', 'reset', 'rollover', 'fork', 'rewind', 'switch', 'recovery', 'compaction')),
  session_scope TEXT NOT NULL DEFAULT 'conversation' CHECK (session_scope IN ('conversation', 'shared-main', 'group', 'channel')),
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  transcript_updated_at INTEGER DEFAULT NULL,
  transcript_observed_at INTEGER DEFAULT NULL,
  session_entry_provenance INTEGER NOT NULL DEFAULT 0 CHECK (session_entry_provenance IN (0, 1)),
  acp_owned INTEGER NOT NULL DEFAULT 0 CHECK (acp_owned IN (0, 1)),
  plugin_owner_id TEXT,
  hook_external_content_source TEXT CHECK (hook_external_content_source IS NULL OR hook_external_content_source IN ('gmail', 'webhook')),
  started_at INTEGER,
  ended_at INTEGER,
  status TEXT CHECK (status IS NULL OR status IN ('running', 'done', 'failed', 'killed', 'timeout')),
  chat_type TEXT CHECK (chat_type IS NULL OR chat_type IN ('direct', 'group', 'channel')),
  channel TEXT,
  account_id TEXT,
  primary_conversation_id TEXT,
  model_provider TEXT,
  model TEXT,
  agent_harness_id TEXT,
  parent_session_key TEXT,
  spawned_by TEXT,
  display_name TEXT,
  FOREIGN KEY (session_key) REFERENCES session_nodes(session_key) ON DELETE CASCADE,
  FOREIGN KEY (primary_conversation_id) REFERENCES conversations(conversation_id) ON DELETE SET NULL
) STRICT;
INSERT INTO "session_windows" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc','agent:main:explicit:e5f473ef-72b3-499f-af16-1414a5589afc',NULL,NULL,'conversation',1798903627719,1798903655373,1798903655084,1798903655084,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'mock','claude-sonnet-4-5','openclaw',NULL,NULL,NULL);
CREATE TABLE transcript_events (
  session_id TEXT NOT NULL,
  seq INTEGER NOT NULL,
  event_json TEXT,
  created_at INTEGER NOT NULL,
  event_zstd BLOB,
  event_utf8_bytes INTEGER CHECK (event_utf8_bytes IS NULL OR event_utf8_bytes >= 0),
  navigation_json TEXT,
  PRIMARY KEY (session_id, seq),
  FOREIGN KEY (session_id) REFERENCES "session_windows"(session_id) ON DELETE CASCADE,
  CHECK (
    (event_json IS NOT NULL AND event_zstd IS NULL)
    OR (
      event_json IS NULL AND event_zstd IS NOT NULL
      AND event_utf8_bytes IS NOT NULL
      AND event_utf8_bytes BETWEEN 1 AND 4194304
      AND length(event_zstd) BETWEEN 1 AND 4194304
      AND navigation_json IS NOT NULL
    )
  ),
  CHECK (
    navigation_json IS NULL OR CASE WHEN json_valid(navigation_json) THEN coalesce(
      octet_length(navigation_json) <= 16384
      AND json_type(navigation_json, '$.version') = 'integer'
      AND json_extract(navigation_json, '$.version') = 1
      AND json_type(navigation_json, '$.report') = 'object'
      AND json_extract(navigation_json, '$.report.kind') IN ('canonical', 'leaf', 'link', 'ignored')
      AND json_type(navigation_json, '$.navigation') = 'object'
      AND json_type(navigation_json, '$.reset') = 'object'
      AND json_type(navigation_json, '$.model') = 'object'
      AND json_type(navigation_json, '$.modelBytes') = 'integer'
      AND json_extract(navigation_json, '$.modelBytes') BETWEEN 0 AND 4194304
      AND json_type(navigation_json, '$.modelWithoutCheckpointBytes') = 'integer'
      AND json_extract(navigation_json, '$.modelWithoutCheckpointBytes') BETWEEN 0 AND 4194304
      AND json_type(navigation_json, '$.withoutCustomDataBytes') = 'integer'
      AND json_extract(navigation_json, '$.withoutCustomDataBytes') BETWEEN 0 AND 4194304,
      0) ELSE 0 END
  )
) STRICT;
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',0,'{"type":"session","version":4,"id":"e5f473ef-72b3-499f-af16-1414a5589afc","timestamp":"2027-01-02T15:27:29.651Z","cwd":"/tmp/demo/shop"}',1798903649651,NULL,136,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',1,'{"type":"model_change","provider":"mock","modelId":"claude-sonnet-4-5","id":"5394af9e-63a2-4e79-bbd1-f84608a1780b","parentId":null,"timestamp":"2027-01-02T15:27:29.947Z"}',1798903649947,NULL,170,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',2,'{"type":"thinking_level_change","thinkingLevel":"off","id":"e79de947-d740-48b8-b17a-837659f71da6","parentId":"5394af9e-63a2-4e79-bbd1-f84608a1780b","timestamp":"2027-01-02T15:27:32.392Z"}',1798903652392,NULL,187,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',3,'{"type":"custom","customType":"model-snapshot","data":{"timestamp":1798903652620,"provider":"mock","modelApi":"anthropic-messages","modelId":"claude-sonnet-4-5"},"id":"4e3921c4-5c1c-45c6-9a27-865a5b2b3251","parentId":"e79de947-d740-48b8-b17a-837659f71da6","timestamp":"2027-01-02T15:27:32.651Z"}',1798903652651,NULL,295,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',4,'{"type":"message","id":"21202b42-832a-47ca-9d6c-073bbf81de40","parentId":"4e3921c4-5c1c-45c6-9a27-865a5b2b3251","timestamp":"2027-01-02T15:27:33.243Z","message":{"role":"user","content":"What is in apple.png?","timestamp":1798903630587,"__openclaw":{"senderIsOwner":true},"idempotencyKey":"c8709cab-1781-4a2e-8924-d03ab569912c:user"}}',1798903653243,NULL,334,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',5,'{"type":"message","id":"e049a0c0-b7e6-4d6f-8760-792de98840df","parentId":"21202b42-832a-47ca-9d6c-073bbf81de40","timestamp":"2027-01-02T15:27:34.494Z","message":{"role":"assistant","content":[{"type":"toolCall","id":"toolu_01dA97bRGO0bWC896vcUvqLG","name":"read","arguments":{"path":"/tmp/demo/shop/apple.png"}}],"api":"anthropic-messages","provider":"mock","model":"claude-sonnet-4-5","usage":{"input":100,"output":20,"cacheRead":0,"cacheWrite":0,"totalTokens":120,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0},"contextUsage":{"state":"available","promptTokens":100,"totalTokens":120}},"stopReason":"toolUse","timestamp":1798903653322,"responseId":"msg_01YGfMemnVam1hE1NA3t27jq","responseModel":"claude-sonnet-4-5","__openclaw":{"runId":"12cfd1cf-52c7-4d4a-996f-3334a4650171"}}}',1798903654494,NULL,802,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',6,'{"type":"message","id":"35b03073-b439-4ae9-b17d-b2b6c2ebbbc0","parentId":"e049a0c0-b7e6-4d6f-8760-792de98840df","timestamp":"2027-01-02T15:27:34.757Z","message":{"role":"toolResult","toolCallId":"toolu_01dA97bRGO0bWC896vcUvqLG","toolName":"read","content":[{"type":"text","text":"Read image file [image/png]"},{"type":"image","data":"iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAKklEQVR4nGO4oKBAU8QwasGoBaMWjFowasGoBaMWjFowasGoBaMWDBULAE7YQD0suIYSAAAAAElFTkSuQmCC","mimeType":"image/png"}],"details":{"kind":"image","content":"Read image file [image/png]","mimeType":"image/png"},"isError":false,"timestamp":1798903654755,"__openclaw":{"runId":"12cfd1cf-52c7-4d4a-996f-3334a4650171"}}}',1798903654757,NULL,688,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',7,'{"type":"custom","customType":"openclaw.cache-ttl","data":{"prunedToolResults":[],"ambiguousToolResultBaseKeys":[],"frozenToolResults":[{"key":"tool:toolu_01dA97bRGO0bWC896vcUvqLG:1798903654755","sourceHash":"HKWxubY_aMuai89YEwasWspEZjVDhPOBHeylIx52h90"}]},"id":"8bb0a0f3-0967-4c2e-81d0-c8e7cf648e25","parentId":"35b03073-b439-4ae9-b17d-b2b6c2ebbbc0","timestamp":"2027-01-02T15:27:34.806Z"}',1798903654806,NULL,390,NULL);
INSERT INTO "transcript_events" VALUES('e5f473ef-72b3-499f-af16-1414a5589afc',8,'{"type":"message","id":"fcc2560d-f999-4b6b-a764-fb95ff25b22d","parentId":"8bb0a0f3-0967-4c2e-81d0-c8e7cf648e25","timestamp":"2027-01-02T15:27:35.038Z","message":{"role":"assistant","content":[{"type":"text","text":"A red square."}],"api":"anthropic-messages","provider":"mock","model":"claude-sonnet-4-5","usage":{"input":100,"output":20,"cacheRead":0,"cacheWrite":0,"totalTokens":120,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0},"contextUsage":{"state":"available","promptTokens":100,"totalTokens":120}},"stopReason":"stop","timestamp":1798903654834,"responseId":"msg_01fXfUI8WrfZvMYcOvadEl5R","responseModel":"claude-sonnet-4-5","__openclaw":{"runId":"12cfd1cf-52c7-4d4a-996f-3334a4650171"}}}',1798903655038,NULL,718,NULL);
