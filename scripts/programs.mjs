import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = path.resolve(fileURLToPath(new URL('..', import.meta.url)));

/** The full path of the first of these programs that is on the PATH. */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  return names
    .flatMap((name) => folders.flatMap((folder) => endings.map((end) => path.join(folder, name + end))))
    .find((file) => existsSync(file));
}

/** Windows starts a batch file only through its shell, which takes one line. */
export function commandFor(program, args, platform = process.platform) {
  if (platform !== 'win32' || !/\.(cmd|bat)$/i.test(program))
    return { argv: [program, ...args], shell: false };
  // Backslashes before a quote are halved, and one alone would escape it.
  const quote = (word) => `"${word.replace(/\\+$/, '$&$&')}"`;
  return { argv: [[program, ...args].map(quote).join(' ')], shell: true };
}

/** Runs a step of the set-up. It reads no input and writes only to stderr: the rest is the command line's. */
export function runStep(program, args, options) {
  const { argv, shell } = commandFor(program, args);
  const { status, error } = spawnSync(argv[0], argv.slice(1), {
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
