// Searching runs inside the sandbox, since VS Code's own search does not see a mounted folder.
import * as z from 'zod';
import type { Bounded, SearchMatch } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import { checkedPath, isWorkspacePath } from '../../../sandbox/paths';
import { flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { Task } from '../../contract/task';
import type { CommandsFeature } from '../commands';
import { posixPattern } from './posix-pattern';

const MOST_FILES = 100_000;
const MOST_MATCHES = 1000;
const SHOWN_CHARACTERS = 300;

// Both scripts take a scope as $1 and $2. A folder that is asked for by name is not passed over.
const CHECK_SCOPE = `
[ -e "$1" ] || { echo "\${1#./} does not exist." >&2; exit 2; }
depth=0; [ ! -d "$1" ] || depth=1`;
const EACH_FILE = String.raw`find -H "$1" -mindepth $depth \( -name .git -o -name node_modules -o -name .venv -o -name __pycache__ \) -prune -o -type f -name "$2"`;

const FIND_FILES = `${CHECK_SCOPE}
${EACH_FILE} -print0 2>/dev/null; true`;

// The first grep only checks the pattern: later, its complaint could not be told from an unreadable file's.
const FIND_TEXT = `${CHECK_SCOPE}
grep "$3" -e "$4" /dev/null; [ $? -lt 2 ] || exit 2
${EACH_FILE} -exec grep -nHI "$3" -e "$4" {} + 2>/dev/null | cut -c 1-4500 | head -n ${MOST_MATCHES + 1}`;

const Scope = z.object({
  /** The only file or folder to look in. */
  path: text.optional(),
  /** A pattern for the files' own names, such as *.ts. */
  names: text.optional(),
});

const SearchRequest = Scope.extend({
  text,
  /** The text is a POSIX extended regular expression, in which \d, \s and \w work too. */
  regex: flag.optional(),
  matchCase: flag.optional(),
});

type Output = { stdout: string; truncated: boolean };

export function searchFeature(
  service: Pick<ServiceContext, 'sandbox'>,
  commands: Pick<CommandsFeature, 'runScript'>,
) {
  async function searchable(name: string) {
    const sandbox = service.sandbox(name);
    await sandbox.require('search', 'be searched');
    return sandbox;
  }

  async function findFiles(name: string, scope: z.infer<typeof Scope>, task: Task) {
    const run = { script: FIND_FILES, args: argumentsFor(scope), limitBytes: 16 * 2 ** 20 };
    return parseFiles(await commands.runScript(await searchable(name), run, task));
  }

  return {
    calls: {
      findFiles: slowCall([text], ([name], task) => findFiles(name, {}, task)),
      findFilesIn: slowCall([text, Scope], ([name, scope], task) => findFiles(name, scope, task)),
      findText: slowCall([text, SearchRequest], async ([name, request], task) => {
        const sandbox = await searchable(name);
        if (!/^[^\n\0]+$/.test(request.text))
          throw new SandpiperError('usage', 'Give one line of text to search for.');
        const flags = `-${request.regex ? 'E' : 'F'}${request.matchCase ? '' : 'i'}`;
        const pattern = request.regex ? posixPattern(request.text) : request.text;
        const run = {
          script: FIND_TEXT,
          args: [...argumentsFor(request), flags, pattern],
          limitBytes: 8 * 2 ** 20,
        };
        return parseMatches(await commands.runScript(sandbox, run, task));
      }),
    },
  } satisfies Feature;
}

function argumentsFor({ path, names = '*' }: z.infer<typeof Scope>): string[] {
  return [path ? `./${checkedPath(path)}` : '.', names];
}

function parseFiles({ stdout, truncated }: Output): Bounded<string> {
  const paths = stdout
    .split('\0')
    .slice(0, -1)
    .map((path) => path.slice('./'.length))
    .filter(isFilePath);
  return { items: paths.slice(0, MOST_FILES).sort(), truncated: truncated || paths.length > MOST_FILES };
}

function parseMatches({ stdout, truncated }: Output): Bounded<SearchMatch> {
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
