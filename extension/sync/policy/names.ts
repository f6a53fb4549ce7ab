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

export function anyOf(...patterns: string[]): RegExp {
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

export function isSecretPath(path: string): boolean {
  return path.split('/').some(isSecretName);
}

export const IGNORE_FILES = ['.gitignore', '.sandpiperignore'] as const;

/** Whether git would take a folder with these children for a repository, and obey its `config`. */
export function looksLikeRepository(names: Iterable<string>): boolean {
  const found = new Set<string>();
  for (const name of names) found.add(fold(name));
  return found.has('head') && (found.has('commondir') || (found.has('objects') && found.has('refs')));
}
