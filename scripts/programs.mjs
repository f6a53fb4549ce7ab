import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** The full path of the first of these programs that is on the PATH. */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  return names
    .flatMap((name) => folders.flatMap((folder) => endings.map((end) => path.join(folder, name + end))))
    .find((file) => existsSync(file));
}

/** Runs a step of the set-up. It reads no input and writes only to stderr: the rest is the command line's. */
export function runStep(program, args, options) {
  // Windows starts a batch file only through its shell, which joins the arguments without quoting them.
  const shell = program.endsWith('.cmd');
  const quote = (word) => (shell ? `"${word}"` : word);
  const { status, error } = spawnSync(quote(program), args.map(quote), {
    cwd: root,
    stdio: ['ignore', 2, 2],
    shell,
    ...options,
  });
  if (status !== 0) {
    throw new Error(
      `"${[path.basename(program), ...args].join(' ')}" failed: ${error?.message ?? 'see above'}.`,
    );
  }
}

export function runNpm(args, options) {
  runStep(findProgram('npm') ?? 'npm', [...args, '--no-audit', '--no-fund', '--loglevel=error'], options);
}

/** Runs a script's body, and reports a failure as a message instead of a stack trace. */
export async function main(body) {
  try {
    await body(process.argv.slice(2));
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
