// Searching runs inside the sandbox, since VS Code's own search does not see a mounted folder.
import * as z from 'zod';
import type { Bounded, SearchMatch } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import { isWorkspacePath } from '../../../sandbox/paths';
import { flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { CommandsFeature } from '../commands';
import { posixPattern } from './posix-pattern';

const MOST_FILES = 100_000;
const MOST_MATCHES = 1000;
const SHOWN_CHARACTERS = 300;

const EACH_FILE = String.raw`find . \( -name .git -o -name node_modules -o -name .venv -o -name __pycache__ \) -prune -o -type f`;

// The first grep only checks the pattern: later, its complaint could not be told from an unreadable file's.
const FIND_TEXT = `
grep "$1" -e "$2" /dev/null; [ $? -lt 2 ] || exit 2
${EACH_FILE} -exec grep -nHI "$1" -e "$2" {} + 2>/dev/null | cut -c 1-4500 | head -n ${MOST_MATCHES + 1}`;

const SearchRequest = z.object({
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

  return {
    calls: {
      findFiles: slowCall([text], async ([name], task) => {
        const run = { script: `${EACH_FILE} -print0 2>/dev/null; true`, limitBytes: 16 * 2 ** 20 };
        return parseFiles(await commands.runScript(await searchable(name), run, task));
      }),
      findText: slowCall([text, SearchRequest], async ([name, request], task) => {
        const sandbox = await searchable(name);
        if (!/^[^\n\0]+$/.test(request.text))
          throw new SandpiperError('usage', 'Give one line of text to search for.');
        const flags = `-${request.regex ? 'E' : 'F'}${request.matchCase ? '' : 'i'}`;
        const pattern = request.regex ? posixPattern(request.text) : request.text;
        const run = { script: FIND_TEXT, args: [flags, pattern], limitBytes: 8 * 2 ** 20 };
        return parseMatches(await commands.runScript(sandbox, run, task));
      }),
    },
  } satisfies Feature;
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
