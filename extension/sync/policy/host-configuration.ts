import { anyOf, fold, IGNORE_FILES } from './names';

const PACKAGE_FOLDERS = ['node_modules', '.venv'];

// Single names only, at any depth: a pattern of two could be put together with a link.
const PATTERNS = [
  ...IGNORE_FILES,
  '.sandpiper.json',
  // Editors
  `.vscode *.code-workspace .devcontainer .devcontainer.json .idea .zed .helix .exrc .nvimrc .nvim.lua
   .vimrc .lazy.lua .dir-locals.el`,
  // Shells and version managers
  `.envrc .direnv .mise (?:.)?mise.toml (?:.)?mise.*.toml .tool-versions`,
  // Git and its hook managers
  `.gitattributes .gitmodules .gitconfig .lfsconfig .hg .jj .husky .huskyrc* .githooks .git-hooks .hooks
   .pre-commit-config.ya?ml .lefthook* lefthook*.(?:ya?ml|toml|json) .lintstagedrc* .simple-git-hooks*
   .commitlintrc*`,
  // Linters, formatters and what they load
  `(?:eslint|prettier|stylelint|lint-staged|commitlint).config.* .eslintrc* .prettierrc* .stylelintrc*
   .markdownlint* biome.jsonc? (?:.)?pylintrc .flake8 (?:.)?mypy.ini .rubocop.yml .golangci.* .clangd
   (?:.)?rust-analyzer.toml .cargo rust-toolchain rust-toolchain.toml .npmrc .yarnrc* .yarn .pnpmfile.*`,
  ...PACKAGE_FOLDERS,
  // Coding agents
  `.claude claude.md claude.local.md agents.md gemini.md .mcp.json .cursor .cursorrules .codex .gemini
   .windsurf .windsurfrules .continue .clinerules .roo .aider.conf.yml .agents .opencode opencode.jsonc?
   .github`,
].flatMap((group) => group.split(/\s+/));

const HOST_CONFIGURATION = anyOf(...PATTERNS);

/** Whether a program on this computer may act on such a file or folder without being asked to. */
export function isHostConfiguration(name: string): boolean {
  return HOST_CONFIGURATION.test(fold(name));
}

export function isPackageFolder(name: string): boolean {
  return PACKAGE_FOLDERS.includes(fold(name));
}
