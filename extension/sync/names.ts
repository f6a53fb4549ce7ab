// Names that get special treatment, in every spelling that some disk takes for the same one.

/** Two names with the same folded form may be one entry on macOS or Windows. */
export function fold(name: string): string {
  if (/^[\w.-]*\w$/.test(name)) return name.toLowerCase();
  return name
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .normalize('NFKC')
    .toUpperCase()
    .toLowerCase()
    .replace(/:.*/s, '')
    .replace(/(?<![. ])[. ]+$/, '');
}

function anyOf(...patterns: string[]): RegExp {
  const sources = patterns.map((pattern) => pattern.replaceAll('.', '\\.').replaceAll('*', '.*'));
  return new RegExp(`^(?:${sources.join('|')})$`, 's');
}

/** `git~1` is the short name of `.git` on Windows, where a backslash also separates names. */
export function isGitName(name: string): boolean {
  return name.split('\\').some((part) => /^(?:\.git|git~\d+)$/.test(fold(part)));
}

const EDITOR_SCRATCH = anyOf('*.swp', '.*.sw[ox]', '*~', '*.crswap', '.#*', '*___jb_(?:tmp|old)___');

export function isEditorScratch(name: string): boolean {
  return EDITOR_SCRATCH.test(name);
}

const SECRETS = anyOf(
  ...['.env', '.env.*', '.netrc', '_netrc', '.git-credentials', '.pypirc', '.pgpass'],
  ...['id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-]*)?', '*.(?:pem|key|p12|pfx|ppk|jks)', '.ssh', '.aws', '.gnupg'],
);
const NOT_SECRETS = anyOf('*.(?:example|sample|template|dist|pub)');

export function isSecretName(name: string): boolean {
  const folded = fold(name);
  return SECRETS.test(folded) && !NOT_SECRETS.test(folded);
}

export const IGNORE_FILES = ['.gitignore', '.sandpiperignore'] as const;

// Single names only, at any depth: a pattern of two could be put together with a link.
const HOST_CONFIGURATION = anyOf(
  ...IGNORE_FILES,
  '.sandpiper.json',
  // Editors
  ...['.vscode', '*.code-workspace', '.devcontainer', '.devcontainer.json', '.idea', '.zed', '.helix'],
  ...['.exrc', '.nvimrc', '.nvim.lua', '.vimrc', '.lazy.lua', '.dir-locals.el'],
  // Shells and version managers
  ...['.envrc', '.direnv', '.mise', '(?:.)?mise.toml', '(?:.)?mise.*.toml', '.tool-versions'],
  // Git and its hook managers
  ...['.gitattributes', '.gitmodules', '.gitconfig', '.lfsconfig', '.hg', '.jj', '.husky', '.huskyrc*'],
  ...[
    '.githooks',
    '.git-hooks',
    '.hooks',
    '.pre-commit-config.ya?ml',
    '.lefthook*',
    'lefthook*.(?:ya?ml|toml|json)',
  ],
  ...['.lintstagedrc*', '.simple-git-hooks*', '.commitlintrc*'],
  // Linters, formatters and what they load
  ...['(?:eslint|prettier|stylelint|lint-staged|commitlint).config.*', '.eslintrc*', '.prettierrc*'],
  ...[
    '.stylelintrc*',
    '.markdownlint*',
    'biome.jsonc?',
    '(?:.)?pylintrc',
    '.flake8',
    '(?:.)?mypy.ini',
    '.rubocop.yml',
  ],
  ...[
    '.golangci.*',
    '.clangd',
    '(?:.)?rust-analyzer.toml',
    '.cargo',
    'rust-toolchain',
    'rust-toolchain.toml',
  ],
  ...['.npmrc', '.yarnrc*', '.yarn', '.pnpmfile.*', 'node_modules', '.venv'],
  // Coding agents
  ...[
    '.claude',
    'claude.md',
    'claude.local.md',
    'agents.md',
    'gemini.md',
    '.mcp.json',
    '.cursor',
    '.cursorrules',
  ],
  ...[
    '.codex',
    '.gemini',
    '.windsurf',
    '.windsurfrules',
    '.continue',
    '.clinerules',
    '.roo',
    '.aider.conf.yml',
  ],
  ...['.agents', '.opencode', 'opencode.jsonc?', '.github'],
);

/** Whether a program on this computer may act on such a file or folder without being asked to. */
export function isHostConfiguration(name: string): boolean {
  return HOST_CONFIGURATION.test(fold(name));
}

/** Whether git would take a folder with these children for a repository, and obey its `config`. */
export function looksLikeRepository(names: Iterable<string>): boolean {
  const found = new Set<string>();
  for (const name of names) found.add(fold(name));
  return found.has('head') && (found.has('commondir') || (found.has('objects') && found.has('refs')));
}
