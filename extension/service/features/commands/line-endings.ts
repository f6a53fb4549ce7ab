// A script with Windows' line endings fails with words such as "not found", which say nothing of the cause.
import path from 'node:path';
import { isTrouble, type Files } from '../../../sandbox/files';
import { isWorkspacePath } from '../../../sandbox/paths';
import { printable } from '../../../sandbox/text';

const MOST_SCRIPTS = 5;
const LARGEST_SCRIPT_BYTES = 2 ** 21;
const SHELL = /(^|\/)(ba|da|z|a)?sh$/;

/** The files that a command line runs: `./configure`, or the `build.sh` of `sh build.sh`. */
function scriptsIn(argv: readonly string[], root: string, cwd: string) {
  const commands =
    argv[1] === '-c' ? (argv[2] ?? '').split(/[;&|()\n]/).map((line) => line.trim().split(/\s+/)) : [argv];
  const top = path.posix.resolve('/', root);
  return commands.flatMap(([program = '', first = '']) => {
    const byShell = SHELL.test(program) || program === '.' || program === 'source';
    const script = path.posix.relative(top, path.posix.resolve(top, cwd, byShell ? first : program));
    const isScript = (byShell || program.includes('/')) && script !== '' && isWorkspacePath(script);
    return isScript ? [{ script, byShell }] : [];
  });
}

/** For a command that has failed. */
export async function hintAtLineEndings(
  files: Files,
  root: string,
  { argv, cwd = '' }: { argv: readonly string[]; cwd?: string },
): Promise<string | undefined> {
  for (const { script, byShell } of scriptsIn(argv, root, cwd).slice(0, MOST_SCRIPTS)) {
    const start = await startOf(files, script);
    if (!(byShell ? /^[^\n]*\r\n/ : /^#![^\n]*\r\n/).test(start)) continue;
    return (
      `${printable(script)} has Windows line endings (CRLF), which Linux cannot run. Save it with LF. ` +
      'If git converts it, give it "eol=lf" in .gitattributes.'
    );
  }
  return undefined;
}

async function startOf(files: Files, script: string): Promise<string> {
  const [entry] = await files.stat([script]);
  if (!entry || isTrouble(entry) || entry.kind !== 'file' || entry.size > LARGEST_SCRIPT_BYTES) return '';
  let start = '';
  for await (const opened of files.read([script])) {
    if (isTrouble(opened)) continue;
    for await (const chunk of opened.content) {
      start += Buffer.from(chunk.subarray(0, 256)).toString('latin1');
      if (chunk.length > 0) break;
    }
  }
  return start;
}
