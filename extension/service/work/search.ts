// Searching runs inside the sandbox, since VS Code's own search does not see a mounted folder.
import type { Bounded, SearchMatch, SearchRequest } from '../../client/work-api';
import { SandpiperError } from '../../sandbox/errors';
import { isWorkspacePath } from '../../sandbox/paths';
import type { ManagedSandbox } from '../managed-sandbox';
import { requireCapability } from '../sandbox-info';
import type { Task } from '../task';
import { runScript } from './script';

const MOST_FILES = 100_000;
const MOST_MATCHES = 1000;
const SHOWN_CHARACTERS = 300;

const EACH_FILE = String.raw`find . \( -name .git -o -name node_modules -o -name .venv -o -name __pycache__ \) -prune -o -type f`;

// The first grep only checks the pattern: later, its complaint could not be told from an unreadable file's.
const FIND_TEXT = `
grep "$1" -e "$2" /dev/null; [ $? -lt 2 ] || exit 2
${EACH_FILE} -exec grep -nHI "$1" -e "$2" {} + 2>/dev/null | cut -c 1-4500 | head -n ${MOST_MATCHES + 1}`;

export async function findFiles(sandbox: ManagedSandbox, task: Task): Promise<Bounded<string>> {
  await requireCapability(sandbox, 'search', 'be searched');
  const script = `${EACH_FILE} -print0 2>/dev/null; true`;
  const { stdout, truncated } = await runScript(sandbox, { script, limitBytes: 16 * 2 ** 20 }, task);
  const paths = stdout
    .split('\0')
    .slice(0, -1)
    .map((path) => path.slice('./'.length))
    .filter(isFilePath);
  return { items: paths.slice(0, MOST_FILES).sort(), truncated: truncated || paths.length > MOST_FILES };
}

export async function findText(
  sandbox: ManagedSandbox,
  request: SearchRequest,
  task: Task,
): Promise<Bounded<SearchMatch>> {
  await requireCapability(sandbox, 'search', 'be searched');
  if (!/^[^\n\0]+$/.test(request.text))
    throw new SandpiperError('usage', 'Give one line of text to search for.');
  const flags = `-${request.regex ? 'E' : 'F'}${request.matchCase ? '' : 'i'}`;
  const run = { script: FIND_TEXT, args: [flags, request.text], limitBytes: 8 * 2 ** 20 };
  const { stdout, truncated } = await runScript(sandbox, run, task);
  const matches = stdout.split('\n').flatMap((row) => {
    const [, path = '', line, text = ''] = /^\.\/(.+?):(\d{1,9}):(.*)$/s.exec(row) ?? [];
    return isFilePath(path)
      ? [{ path, line: Number(line), text: text.trim().slice(0, SHOWN_CHARACTERS) }]
      : [];
  });
  return { items: matches.slice(0, MOST_MATCHES), truncated: truncated || matches.length > MOST_MATCHES };
}

function isFilePath(path: string): boolean {
  return path !== '' && isWorkspacePath(path);
}
