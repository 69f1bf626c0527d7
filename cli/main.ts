#!/usr/bin/env node
import { COMMANDS } from "./command-list.js";
import { runProgram } from "./program.js";
import { GROUPS } from "./settings/settings.js";

// This must be set before the AWS SDK loads. The warning does not apply: the SDK's pinned version runs on this Node.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

await runProgram(COMMANDS, GROUPS);
