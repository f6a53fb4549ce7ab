import path from 'node:path';
import { CONSENT_HEADINGS, describeCopied, describeRepositories } from '../client/copy';
import { SandpiperError } from '../sandbox/errors';
import { EXIT } from './exit-codes';
import { onlySandbox } from './implied-name';
import type { Invocation } from './invocation';

export interface CopyFlags {
  force?: boolean;
}

export async function copy(
  invocation: Invocation,
  source: string,
  destination: string,
  flags: CopyFlags,
): Promise<number> {
  const { console } = invocation;
  const [from, to] = [parsePlace(source), parsePlace(destination)];
  const given = from.name ?? to.name;
  if (given === undefined || (from.name !== undefined && to.name !== undefined)) {
    throw new SandpiperError(
      'usage',
      'One of the two must be in a sandbox, as NAME:PATH, and the other on this computer. Start a local name that has a colon with "./".',
    );
  }
  const name = given || onlySandbox(await (await invocation.service()).call.names({ folder: process.cwd() }));
  const request = {
    name,
    from: from.name === undefined ? 'local' : 'sandbox',
    source: from.path,
    destination: to.path,
  } as const;
  const attempt = (agreed?: string[] | 'anything') =>
    invocation.task((call, task) => call.copy({ ...request, agreed }, task));

  let result = await attempt(flags.force ? 'anything' : undefined);
  while (result.outcome === 'needs-consent') {
    console.list(CONSENT_HEADINGS.replaces, result.replaces);
    console.list(CONSENT_HEADINGS.risky, result.risky);
    if (!console.canAsk || !(await console.confirm('Copy anyway?'))) {
      console.warn('Nothing was copied. Name a new destination, or add --force.');
      return EXIT.decision;
    }
    result = await attempt([...result.replaces, ...result.risky]);
  }
  const { files, skipped, failed } = result;
  if (files > 0 || failed.length === 0)
    console.print(describeCopied(result, `${to.name === undefined ? '' : `${name}:`}${result.destination}`));
  console.list(
    'Skipped:',
    skipped.map(({ path, reason }) => `${path} ${reason}`),
  );
  console.list(
    'Not copied:',
    failed.map(({ path, reason }) => `${path} ${reason}`),
  );
  const repositories = describeRepositories(result);
  if (repositories) console.note(repositories);
  return failed.length > 0 ? EXIT.failed : EXIT.done;
}

/** `NAME:PATH`, `:PATH` for the current folder's sandbox, or a local path. On Windows, one letter is a drive. */
export function parsePlace(text: string, paths = path): { name?: string; path: string } {
  if (text === '' || text === '-')
    throw new SandpiperError(
      'usage',
      'Name a file or a folder. For a stream, use "sandpiper exec" with cat or tar.',
    );
  const [, name, inside] = /^([\w][\w.-]*|):(.*)$/s.exec(text) ?? [];
  if (name !== undefined && !(paths.sep === '\\' && /^[a-z]$/i.test(name)))
    return { name, path: inside || '.' };
  // Both endings mean something, and resolving drops them.
  const [ending = ''] = /(?:^|\/)\.\.?$|\/$/.exec(text.replaceAll(paths.sep, '/')) ?? [];
  return { path: paths.resolve(text) + (ending.endsWith('.') ? `${paths.sep}.` : ending && paths.sep) };
}
