import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Under Wine, test/wine/inside/shell-in.ts takes its place. */
export async function shellIn(cwd: string, script: string) {
  return (await promisify(execFile)('sh', ['-ec', script], { cwd })).stdout;
}
