// The agents that Sandpiper knows, in the format of the user's agents.json. Each is started without its own
// permission prompts, updates and telemetry, since the sandbox is what confines it.

const fromNpm = (name: string, program: string) => ({
  // npm succeeds even where the package has no build for this processor. Its cache would be copied into each sandbox.
  install: `npm install --global --no-fund --no-audit ${name} && ${program} --version && rm -rf ~/.npm/_cacache`,
  installHosts: ['npm'],
  tools: ['node', 'npm'],
  native: true,
});

const ANTHROPIC = { hosts: ['api.anthropic.com'], urlVariable: 'ANTHROPIC_BASE_URL' };
const OPENAI = { hosts: ['api.openai.com'], urlVariable: 'OPENAI_BASE_URL' };

// Settings that came with the user's own template are left as they are.
const CLAUDE_SETUP = `
mkdir -p ~/.claude
[ -e ~/.claude/settings.json ] || echo '{ "skipDangerousModePermissionPrompt": true }' > ~/.claude/settings.json
[ -e ~/.claude.json ] || node -e 'console.log(JSON.stringify({
  hasCompletedOnboarding: true,
  customApiKeyResponses: { approved: [(process.env.ANTHROPIC_API_KEY ?? "").slice(-20)] },
  projects: { [process.cwd()]: { hasTrustDialogAccepted: true } },
}))' > ~/.claude.json`;

const CODEX_SETUP = `
mkdir -p ~/.codex
[ -e ~/.codex/config.toml ] || cat > ~/.codex/config.toml <<END
model_provider = "api"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.daemon_auto_start = false
projects."$(pwd -P)".trust_level = "trusted"

[model_providers.api]
name = "OpenAI"
base_url = "\${OPENAI_BASE_URL:-https://api.openai.com/v1}"
env_key = "OPENAI_API_KEY"
END`;

const GEMINI_SETUP = `
mkdir -p ~/.gemini
[ -e ~/.gemini/settings.json ] || cat > ~/.gemini/settings.json <<END
{
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "ui": { "footer": { "hideSandboxStatus": true } },
  "privacy": { "usageStatisticsEnabled": false }
}
END`;

export const BUILT_IN: Record<string, object> = {
  claude: {
    title: 'Claude Code',
    ...fromNpm('@anthropic-ai/claude-code', 'claude'),
    setup: CLAUDE_SETUP,
    command: ['claude', '--dangerously-skip-permissions'],
    keys: {
      ANTHROPIC_API_KEY: ANTHROPIC,
      CLAUDE_CODE_OAUTH_TOKEN: ANTHROPIC,
      ANTHROPIC_AUTH_TOKEN: ANTHROPIC,
    },
    // Without the first, it refuses that flag to root, which a container's user often is.
    env: {
      IS_SANDBOX: '1',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    },
  },
  codex: {
    title: 'Codex',
    ...fromNpm('@openai/codex', 'codex'),
    setup: CODEX_SETUP,
    command: ['codex', '--dangerously-bypass-approvals-and-sandbox'],
    keys: { OPENAI_API_KEY: OPENAI },
  },
  gemini: {
    title: 'Gemini CLI',
    ...fromNpm('@google/gemini-cli', 'gemini'),
    setup: GEMINI_SETUP,
    command: ['gemini', '--approval-mode=yolo'],
    keys: {
      GEMINI_API_KEY: { hosts: ['generativelanguage.googleapis.com'], urlVariable: 'GOOGLE_GEMINI_BASE_URL' },
    },
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  },
  opencode: {
    title: 'OpenCode',
    ...fromNpm('opencode-ai', 'opencode'),
    command: ['opencode'],
    keys: {
      ANTHROPIC_API_KEY: ANTHROPIC,
      OPENAI_API_KEY: OPENAI,
      GOOGLE_GENERATIVE_AI_API_KEY: { hosts: ['generativelanguage.googleapis.com'] },
      OPENROUTER_API_KEY: { hosts: ['openrouter.ai'] },
      OPENCODE_API_KEY: { hosts: ['opencode.ai'] },
    },
    env: {
      OPENCODE_PERMISSION: '{"*":"allow"}',
      OPENCODE_DISABLE_AUTOUPDATE: 'true',
      OPENCODE_DISABLE_MODELS_FETCH: 'true',
      OPENCODE_DISABLE_LSP_DOWNLOAD: 'true',
    },
  },
};
